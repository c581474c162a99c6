"""What real launchers do to variables, how runs are told apart, and why nothing was recorded."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import tools
from support.checks import assert_complete_recording, assert_one_warning, assert_warns
from support.mpi import PROGRAMS, preload
from support.tools import POPTRACE, SANITIZER_FLAGS, analyze, poptrace, run, scripted_trace, succeed, warnings_in

# What the shell of `srun --pty` has.
SLURM_SHELL = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_PTY_PORT": "1"}


@pytest.fixture
def program(mpi):
    return mpi.build("process.c")


def record_around(*command, **settings):
    return poptrace("record", "-o", "trace", "--", *command, **settings)


def assert_ranks_get(mpi, options, mine="", own_preload=None, env=None):
    """With those options of the launcher, both ranks are recorded, and have the variable MINE and the user's preload."""
    done = record_around(*mpi.launcher(2), *options, "/bin/sh", "-c", f'echo "$MINE,$LD_PRELOAD"; exec {mpi.build("process.c")} plain',
                         env=env)
    assert warnings_in(done) == []
    expected_preload = f"{preload()}:{own_preload}" if own_preload else preload()
    assert done.stdout.count(f"{mine},{expected_preload}\n") == 2
    assert_complete_recording(messages=2)


@pytest.mark.parametrize("mpi, options", [
    ("openmpi", "-x LD_PRELOAD=libm.so.6"),
    ("openmpi", "--mca mca_base_env_list LD_PRELOAD=libm.so.6"),
    ("openmpi", "env LD_PRELOAD=libm.so.6"),
    ("mpich", "-genv LD_PRELOAD libm.so.6"),
    ("mpich", "-env LD_PRELOAD libm.so.6"),
    ("mpich", "-genv LD_PRELOAD=libm.so.6"),
    ("mpich", "env LD_PRELOAD=libm.so.6")], indirect=["mpi"])
def test_a_preload_of_the_user_is_joined_with_ours(mpi, options):
    assert_ranks_get(mpi, options.split(), own_preload="libm.so.6")


@pytest.mark.parametrize("options, mine", [("-genvnone", ""), ("-genvlist MINE", "a:b")])
def test_hydras_list_of_the_variables_to_pass(mpich, options, mine):
    assert_ranks_get(mpich, options.split(), mine, env={"MINE": "a:b"})


@pytest.mark.parametrize("value, mine", [("", ""), ("MINE=c", "c")])
def test_open_mpis_list_of_variables_on_the_command_line(openmpi, value, mine):
    assert_ranks_get(openmpi, ["--mca", "mca_base_env_list", value], mine)


def test_open_mpis_list_of_variables_in_the_environment(openmpi):
    assert_ranks_get(openmpi, [], "d", env={"OMPI_MCA_mca_base_env_list": "MINE=d", "OMPI_MCA_mca_base_env_list_delimiter": "+"})


@pytest.fixture
def parameter_file():
    os.mkdir(".openmpi")
    Path(".openmpi/mca-params.conf").write_text("mca_base_env_list = MINE=a:b\n")
    return os.path.abspath(".openmpi/mca-params.conf")


def test_open_mpis_list_of_variables_in_the_users_file(openmpi, parameter_file):
    assert_ranks_get(openmpi, [], "a:b", env={"HOME": os.getcwd()})


def test_open_mpis_list_of_variables_in_a_file_on_the_command_line(openmpi, parameter_file):
    done = record_around(*openmpi.launcher(2), "--mca", "mca_param_files", parameter_file,
                         "/bin/sh", "-c", f'echo ",$LD_PRELOAD"; exec {openmpi.build("process.c")} plain')
    assert warnings_in(done) == []
    assert done.stdout.count(f",{preload()}\n") == 2
    assert_complete_recording(messages=2)


def test_the_arguments_of_the_application_stay_as_they_are(mpi):
    words = ["-x", "LD_PRELOAD=a", "--export=NONE", "-genv", "LD_PRELOAD", "b", "env", "LD_PRELOAD=c", mpi.tool("mpirun")]
    assert record_around(*mpi.launcher(1), "echo", *words).stdout.split() == words


@pytest.mark.parametrize("mpi, option", [("openmpi", "--oversubscribe"), ("mpich", "-genvnone")], indirect=["mpi"])
def test_the_arguments_of_a_program_that_only_the_ranks_can_find_stay_as_they_are(mpi, option):
    """It follows an option that takes no value."""
    os.mkdir("sub")
    shutil.copy("/bin/echo", "sub/shown")
    words = ["in", "-x", "LD_PRELOAD=a", "--mca", "mca_base_env_list", "b=1", "-genv", "LD_PRELOAD", "c"]
    assert record_around(*mpi.launcher(1), "-wdir", os.path.abspath("sub"), option, "./shown", *words).stdout.split() == words


@pytest.mark.parametrize("mpi, options", [
    ("openmpi", "--map-by node -x LD_PRELOAD=libm.so.6"), ("mpich", "-genvlist node -genv LD_PRELOAD libm.so.6")], indirect=["mpi"])
def test_a_value_that_is_also_the_name_of_a_program(mpi, options):
    os.mkdir("bin")
    shutil.copy("/bin/false", "bin/node")
    assert_ranks_get(mpi, options.split(), own_preload="libm.so.6", env={"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"})


@pytest.mark.parametrize("variables", [{}, {"PMIX_RANK": "0"}, {"PMI_RANK": "0", "PMI_SIZE": "2"}], ids=["plain", "pmix", "pmi"])
def test_the_interactive_shell_of_slurm_is_not_taken_for_a_rank(variables):
    shell = {**SLURM_SHELL, **variables}
    assert analyze(scripted_trace("run", tools.SMALL_RUN), env=shell)["ranks"] == 2
    assert re.match(r"\d+-", record_around("printenv", "POPTRACE_LAUNCH", env=shell).stdout)


def test_srun_without_a_process_manager_gets_advice():
    done = run(POPTRACE, "analyze", scripted_trace("run", tools.SMALL_RUN), env={**SLURM_SHELL, "SLURM_PTY_PORT": None})
    assert done.returncode == 1
    assert "--mpi=pmix" in done.stderr


# Open MPI gives even a single process an id of its own, which comes before that of Flux.
@pytest.mark.parametrize("mpi, variable", [("openmpi", "I_MPI_HYDRA_UUID"), ("mpich", "I_MPI_HYDRA_UUID"), ("mpich", "FLUX_JOB_ID_PATH")],
                         indirect=["mpi"])
def test_the_job_id_of_intel_mpi_or_flux_names_the_run(mpi, program, variable):
    succeed("env", f"LD_PRELOAD={preload()}", program, "plain", env={"POPTRACE_DEFER": "1", variable: "the-job"})
    assert "the-job" in os.readlink("poptrace-trace/journal/run")


def test_jobs_that_cannot_be_told_apart_say_so(mpi, program, start):
    jobs = {}
    for folder in Path("one"), Path("two"):
        folder.mkdir()
        jobs[folder] = start(*mpi.record_command(2, program, "dying", "pause", options=["--run-id", "same"], folder="../trace"), cwd=folder)
        tools.wait_until(lambda: len(list(folder.glob("ready.*"))) == 2, while_running=jobs[folder])
    for folder, job in jobs.items():
        (folder / "go").touch()
        assert job.wait(tools.TIMEOUT_S) == 0
    for trace in "trace", "trace.2":
        metrics = analyze(trace)
        assert not metrics["complete"]
        assert metrics["transfer_efficiency"] is None
        assert_warns(metrics, "may mix ranks of different runs")


def test_runs_of_one_rank_cannot_be_mixed(mpi, program):
    mpi.record(1, program, "plain", options=["--defer"])
    Path("trace/journal/mixed").touch()
    assert analyze("trace")["complete"]


def test_runs_of_one_name_that_follow_each_other_stay_apart(mpi, program):
    for _ in range(2):
        mpi.record(2, program, "plain", options=["--defer", "--run-id", "same"])
    shutil.copytree("trace", "mixed", symlinks=True)
    shutil.copy("trace.2/journal/1.journal", "mixed/journal")
    assert analyze("trace")["complete"]
    assert analyze("trace.2")["complete"]
    assert "mixes ranks of different runs" in poptrace("recover", "mixed").stderr


def test_a_folder_that_a_slow_rank_has_begun_to_claim_is_used_by_all(mpi, program):
    os.makedirs("trace/journal")
    Path("trace/journal/unwarned").touch()
    assert warnings_in(mpi.record(2, program, "plain")) == []
    assert_complete_recording(messages=2)


def test_a_folder_called_journal_that_is_somebodys_own(mpi, program):
    os.makedirs("trace/journal")
    Path("trace/journal/diary").touch()
    mpi.record(2, program, "plain")
    assert os.listdir("trace/journal") == ["diary"]
    assert_complete_recording("trace.2", messages=2)


def test_a_second_recording_in_the_current_folder(mpi, program):
    for _ in range(2):
        mpi.record(2, program, "plain", folder=".")
    assert sorted(os.listdir()) == ["poptrace-trace.2", "traces", "traces.def", "traces.otf2"]


def why_nothing_is_recorded(*command):
    done = run(POPTRACE, "record", "-o", "trace", "--", *command)
    assert_one_warning(done)
    assert not os.path.exists("trace")
    return done.stderr


def test_a_script_that_replaces_the_preload(mpi, program):
    Path("job.sh").write_text(f"# LD_PRELOAD=old\nexport LD_PRELOAD=libm.so.6\n{program} plain\n")
    assert "line 2 of job.sh replaces or removes LD_PRELOAD" in why_nothing_is_recorded(*mpi.launcher(2), "sh", "job.sh")


def test_a_command_that_removes_the_preload(mpi, program):
    assert "the command replaces or removes" in why_nothing_is_recorded(*mpi.launcher(2), "env", "-u", "LD_PRELOAD", program, "plain")


def test_a_wrapper_that_loses_the_preload(mpi, program):
    Path("wrapper.c").write_text('#include <stdlib.h>\n#include <unistd.h>\n'
                                 'int main(int c, char **v) { unsetenv("LD_PRELOAD"); return execv(v[1], v + 1); }')
    succeed("cc", "wrapper.c", "-o", "wrapper")
    assert f"did not reach {program}" in why_nothing_is_recorded(*mpi.launcher(2), "./wrapper", program, "plain")


@pytest.fixture
def empty_source():
    Path("empty.c").write_text("int main(void) { return 0; }")
    return "empty.c"


def test_a_static_program(mpi, empty_source):
    succeed("cc", "-static", empty_source, "-o", "static")
    assert "./static is linked statically" in why_nothing_is_recorded(*mpi.launcher(2), "./static")


def test_a_program_that_loads_mpi_and_never_starts_it(mpi, empty_source):
    succeed(mpi.compiler, *SANITIZER_FLAGS, "-Wl,--no-as-needed", empty_source, "-o", "linked")
    assert "loaded the MPI library, but never started MPI" in why_nothing_is_recorded(*mpi.launcher(2), "./linked")


def test_a_command_that_fails():
    assert "the command failed" in why_nothing_is_recorded("sh", "-c", "false")


def test_another_output_folder(mpi, program):
    assert re.search("look in .*/other", why_nothing_is_recorded("env", "POPTRACE_OUTPUT=other", *mpi.launcher(2), program, "plain"))


@pytest.fixture
def program_of_unknown_mpi():
    succeed("cc", "-shared", "-fPIC", PROGRAMS / "unknown_mpi.c", "-o", "libmpi_odd.so")
    succeed("cc", "-DPROGRAM", PROGRAMS / "unknown_mpi.c", "./libmpi_odd.so", "-o", "odd")
    return "./odd"


def test_an_unknown_library_is_named(program_of_unknown_mpi):
    assert "libmpi_odd.so is of an unknown kind" in why_nothing_is_recorded(program_of_unknown_mpi)


def test_an_unknown_library_gets_its_calls(program_of_unknown_mpi):
    done = succeed(program_of_unknown_mpi, env={"LD_PRELOAD": preload()})
    assert done.stdout == "21\n"
    assert_one_warning(done)
