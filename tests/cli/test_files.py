"""Files as people hand them over give the result of clean ones, and stored files keep opening."""
import gzip
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from support import require, tools
from support.checks import assert_refused, assert_same_factors, pick, without_path
from support.tools import POPTRACE, STORED, analyze, as_extrae, converted, names_of, poptrace, profile, scripted_trace, succeed

STORED_METRICS = json.loads((STORED / "figures.json").read_text())

EDITS = {"crlf": lambda text: text.replace(b"\n", b"\r\n"),
         "byte-order-mark": lambda text: b"\xef\xbb\xbf" + text,
         "blank-lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
         "no-final-newline": lambda text: text.rstrip(b"\n"),
         "comments": lambda text: text.replace(b"\n2:", b"\n# a remark\n2:")}


@pytest.fixture
def trace():
    return scripted_trace("run", tools.SMALL_RUN)


def test_paraver_gives_the_factors_of_otf2(trace):
    assert_same_factors(analyze(as_extrae(trace, "clean.prv")), analyze(trace))


@pytest.mark.parametrize("edit", EDITS)
def test_paraver_text_that_an_editor_changed(trace, edit):
    as_extrae(trace, "clean.prv")
    for extension in "prv", "pcf", "row":
        Path(f"edited.{extension}").write_bytes(EDITS[edit](Path(f"clean.{extension}").read_bytes()))
    assert without_path(analyze("edited.prv")) == without_path(analyze("clean.prv"))


@pytest.mark.parametrize("name", ["hidden.prv", "LOUD.PRV.GZ"])
def test_compressed_paraver_under_any_name(trace, name):
    Path(name).write_bytes(gzip.compress(as_extrae(trace, "clean.prv").read_bytes()))
    assert_same_factors(analyze(name), analyze(trace))


@pytest.mark.parametrize("path", ["run/", "run/traces.otf2"])
def test_an_archive_by_its_folder_or_its_anchor(trace, path):
    assert_same_factors(analyze(path), analyze(trace))


def test_a_folder_with_accents_and_spaces(trace):
    assert_same_factors(analyze(shutil.copytree(trace, "r\u00e9sum\u00e9 of runs/")), analyze(trace))


def test_extensions_in_capitals(trace):
    shutil.copytree(trace, "loud")
    os.rename("loud/traces.otf2", "loud/traces.OTF2")
    assert_same_factors(analyze("loud"), analyze(trace))
    assert_same_factors(analyze(converted(trace, "RUN.POPPACK")), analyze(trace))


@pytest.mark.parametrize("path", ["run", "run/unfinished"])
def test_a_read_only_folder(trace, path):
    shutil.copytree(STORED / "journal-1", "run/unfinished", symlinks=True)
    read_only = [*require.OWN_MOUNTS, "sh", "-c", 'mount --bind run run && mount -o remount,ro,bind run && exec "$@"', "sh"]
    require.success([*read_only, "true"], "no folder can be made read-only here")
    metrics = json.loads(succeed(*read_only, POPTRACE, "analyze", "--format", "json", path).stdout)["runs"][0]
    assert_same_factors(metrics, analyze(path))


def test_a_locale_with_a_decimal_comma_changes_nothing(trace):
    require.success(["localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8"], "no German locale can be made here")
    german = {"LOCPATH": os.getcwd(), "LC_ALL": "de_DE.UTF-8"}
    assert succeed("locale", "decimal_point", env=german).stdout == ",\n"
    for form in "text", "json", "csv":
        command = "analyze", "--window", "0.02ms:0.1ms", "--format", form, trace
        assert poptrace(*command, env=german).stdout == poptrace(*command).stdout


def test_a_tarball_must_be_unpacked(trace):
    with tarfile.open("run.tar.gz", "w:gz") as archive:
        archive.add(trace)
    assert_refused(["analyze", "run.tar.gz"], "run.tar.gz", "unpack")


def test_every_stored_trace_has_expected_metrics():
    assert set(os.listdir(STORED)) == {*STORED_METRICS, "figures.json", "analyze-1.json"}


@pytest.mark.parametrize("name, expected", STORED_METRICS.items(), ids=list(STORED_METRICS))
def test_a_stored_version_opens_with_its_metrics(name, expected):
    """A copy is opened, as reading journals turns them into an archive."""
    shutil.copytree(STORED, "stored", symlinks=True, copy_function=shutil.copyfile)
    succeed("chmod", "-R", "u+w", "stored")
    assert pick(analyze(f"stored/{name}"), expected) == expected


@pytest.mark.parametrize("name", ["journal-3-compact", "otf2-2", "pack-2.poppack", "paraver-2.prv"])
def test_stored_call_paths_and_samples_are_whole(name):
    found = profile(STORED / name)
    assert [(site["count"], names_of(site["path"])) for site in found["sites"]] == [(8, ["main", "run_scenario", "kernels", "global_sum"])]
    assert [(function["name"], function["samples"]) for function in found["functions"][:2]] == [("advect", 40), ("refine", 26)]


@pytest.mark.parametrize("name", ["journal-3-files", "otf2-2-files", "pack-2-files.poppack", "paraver-2-files.prv"])
def test_stored_files_are_whole(name):
    found = {file["name"]: (file["read_bytes"], file["written_bytes"]) for file in profile("--window", "all", STORED / name)["files"]}
    assert found == {f"/opt/run/{kind}.{rank}": sizes for kind, sizes in (("posix", (131112, 131180)), ("stdio", (5000, 5000)))
                     for rank in (0, 1)}


@pytest.mark.parametrize("copy", [None, "copy.otf2", "copy.poppack", "copy.prv"])
def test_the_background_of_a_stored_run_is_whole_in_every_format(copy):
    trace = STORED / "journal-3-background"
    expected = {"date": "2027-01-01 07:11 UTC", "processor": "AMD EPYC", "mpi_library": "Open MPI v4.1.4"}
    assert pick(tools.info(converted(trace, copy) if copy else trace), expected) == expected


def test_the_functions_of_a_stored_summary_are_whole():
    found = profile(STORED / "journal-3-summary")["functions"]
    assert [(function["name"], function["samples"]) for function in found[:2]] == [("advect", 52), ("kernels", 22)]
