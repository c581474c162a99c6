"""Assertions that many tests share."""
import os
import re

import pytest

from support.tools import FACTORS, POPTRACE, analyze, run, succeed, warnings_in


def close_to(expected):
    """Equal but for the rounding of floating-point numbers."""
    return pytest.approx(expected, rel=0, abs=5e-13)


def pick(mapping, keys):
    return {key: mapping[key] for key in keys}


def without_path(metrics):
    """For comparing the analyses of two files."""
    return {key: value for key, value in metrics.items() if key != "trace"}


def assert_values(mapping, **expected):
    assert pick(mapping, expected) == close_to(expected)


def assert_same_factors(first, second):
    assert pick(first, FACTORS) == pick(second, FACTORS)


def assert_warns(result, *phrases):
    """One of the warnings in a command's JSON has all the phrases."""
    assert any(all(phrase in line for phrase in phrases) for line in result["warnings"]), result["warnings"]


def memory_named_in(result):
    """The option that the one warning asks for."""
    (warning,) = result["warnings"]
    return re.search(r"needs more memory \(use (--memory) (\d+MiB)\)", warning).groups()


def assert_one_warning(done, *phrases):
    """poptrace wrote one line on standard error, and the phrases are there."""
    assert len(warnings_in(done)) == 1, done.stderr
    for phrase in phrases:
        assert phrase in done.stderr


def assert_refused(arguments, *phrases, status=1, **options):
    """The command fails with one line that has all the phrases, and prints no result."""
    done = run(POPTRACE, *arguments, **options)
    assert done.returncode == status, done.stderr
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    for phrase in phrases:
        assert phrase in done.stderr


def assert_valid_archive(anchor):
    assert succeed("otf2-print", "-Werror", "--silent", anchor).stderr == ""


def assert_complete_recording(folder="trace", messages=None):
    """The folder holds a valid archive of a whole run, and nothing else. Returns its metrics."""
    assert sorted(os.listdir(folder)) == ["traces", "traces.def", "traces.otf2"]
    assert_valid_archive(f"{folder}/traces.otf2")
    metrics = analyze(folder)
    assert metrics["complete"], metrics["warnings"]
    assert metrics["unmatched_messages"] == 0, metrics["warnings"]
    assert metrics["useful_max_s"] <= metrics["ideal_runtime_s"] <= metrics["runtime_s"]
    if messages is not None:
        assert metrics["messages"] == messages
    return metrics


def assert_scalasca_opens(anchor, program):
    """What Scalasca 2.6 demands: it cuts MPI_ off each call's name, and looks the program up among the regions."""
    printed = succeed("otf2-print", "-A", anchor).stdout
    regions = re.findall(r'(?m)^REGION .* Name: "(.*)" <\d+> \(Aka. "(.*?)" <.*Role: (\w+), Paradigm: "?(\w+)', printed)
    assert [name for name, _, _, paradigm in regions if paradigm == "MPI" and not name.startswith("MPI_")] == []
    assert set(re.findall(r'(?m)^PROGRAM_BEGIN .* Name: "(.*)" <\d+>, 0 Arg', printed)) == {program}
    assert (os.path.basename(program), program, "ARTIFICIAL", "MEASUREMENT_SYSTEM") in regions
