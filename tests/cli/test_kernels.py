"""The work of devices in the profile, the report, the timeline and the exports. Times of scripts are microseconds."""
import json
import re
import xml.dom.minidom
from pathlib import Path

import pytest

from support import require, tools
from support.browser import assert_report_works
from support.checks import assert_values
from support.reports import WITHOUT_GNUPLOT, report, section_of, table_in
from support.tools import converted, info, poptrace, profile, scripted_trace
from support.viewer import Viewer, areas_of, boxes_of, rows_of, spans_in, times_in, viewer_of

CLOVERLEAF = tools.CORPUS / "otf2/casita-2-cloverleaf-oaccregions-cudafull"
HOSTILE = "</script><img/src=x/onerror=alert(1)>\"',`touch>pwned`\\n"
WHOLE = ("--window", "all")

# Ranks 0 and 1 share a device. On rank 0, `halo` overlaps `step` in one stream. Rank 2 launches from its second thread.
RUN = """ranks 3; node 0 one; node 1 one; node 2 two
0 0 0 enter:setup; 0 10 40 in:cudaMemcpy; 0 50 50 leave:setup
0 100 100 enter:solve; 0 100 110 in:cudaLaunchKernel; 0 110 110 in:cudaLaunchKernel; 0 200 500 in:cudaDeviceSynchronize
0 500 500 leave:solve; 0 1000 1000 end; 1 1000 1000 end; 2 1000 1000 end
2.1 90 100 in:cudaLaunchKernel; 2.1 1000 1000 end
work 0 a 20 40 copy:upload bytes=4096 launch=10 model=H100 address=7
work 0 a 120 420 kernel:step launch=100 site=main^solve@solve.c:7
work 0 a 400 500 kernel:halo launch=110
work 0 b 600 630 memset:clear bytes=64 model=H100 address=7
work 1 a 500 600 kernel:step launch=480 site=main^restart@restart.c:3 model=H100 address=7
work 2 a 200 400 kernel:step launch=90 thread=1 site=main^solve@solve.c:7 model=A100 address=7"""


@pytest.fixture(scope="module")
def trace(module_folder):
    return scripted_trace(module_folder / "run", RUN)


def kernels_of(*arguments):
    return {kernel["name"]: kernel for kernel in profile(*arguments)["kernels"]}


def queue_trace(launches):
    """Every 10 the host launches a kernel of 6, and waits 7 for it. Two names take turns."""
    lines = ["ranks 1"]
    for number, start in enumerate(range(0, 10 * launches, 10)):
        lines += [f"0 {start} {start + 1} in:cudaLaunchKernel", f"0 {start + 2} {start + 9} in:cudaDeviceSynchronize",
                  f"work 0 s {start + 3} {start + 9} kernel:k{number % 2} launch={start}"]
    return scripted_trace("queue", "\n".join(lines))


def test_the_profile_has_each_kernel_and_device(trace):
    kernels = kernels_of(trace, *WHOLE)
    assert [(name, kernel["kind"]) for name, kernel in kernels.items()] == [
        ("step", "kernel"), ("halo", "kernel"), ("clear", "memset"), ("upload", "copy")]
    # The shared device has 300 + 100 of it, and the other 200.
    assert_values(kernels["step"], count=3, time_s=600e-6, share=600 / 750, average_s=200e-6, longest_s=300e-6, load_balance=0.75, places=2)
    assert (kernels["step"]["bytes"], kernels["step"]["path"]) == (None, "main > solve (solve.c:7)")
    assert_values(kernels["upload"], bytes=4096, load_balance=0.5)
    assert [kernels[name]["location"] for name in ("halo", "upload", "clear")] == ["solve", "setup", None]
    shared, other = profile(trace, *WHOLE)["per_device"]
    assert [[device[key] for key in ("name", "model", "node", "ranks", "streams")] for device in (shared, other)] == [
        ["GPU 0", "H100", "one", "0-1", 3], ["GPU 0", "A100", "two", "2", 1]]
    assert_values(shared, kernels_s=500e-6, copies_s=50e-6)
    text = poptrace("profile", trace, *WHOLE).stdout
    assert re.search(r"kernel +3 +600 us +80.0% +200 us +300 us .* 75.0% +step, from solve \(solve.c:7\) and 1 more", text)
    assert re.search(r"cudaDeviceSynchronize +1 +300 us", text)


def test_a_window_cuts_kernels_and_a_region_has_those_that_it_launches(trace):
    assert {name: (kernel["count"], round(1e6 * kernel["time_s"])) for name, kernel in kernels_of(trace, "--window", "300us:450us").items()
            } == {"step": (2, 220), "halo": (1, 50)}
    assert {name: kernel["count"] for name, kernel in kernels_of(trace, *WHOLE, "--region", "solve").items()} == {"step": 1, "halo": 1}


def test_the_compilers_stubs_are_not_where_a_kernel_is_launched():
    kernels = kernels_of(scripted_trace("run", """ranks 1; 0 0 0 enter:solve; 0 1 1 enter:a; 0 2 2 enter:__device_stub__a
        0 3 4 in:cudaLaunchKernel; 0 5 5 leave:__device_stub__a; 0 6 6 leave:a; 0 7 7 leave:solve; 0 50 50 end
        work 0 s 10 20 kernel:a launch=3; work 0 s 20 30 kernel:b launch=8 site=main@m.c:2^b@b.cu:1^__device_stub__b@b.cu:1"""), *WHOLE)
    assert (kernels["a"]["path"], kernels["b"]["path"]) == ("solve", "main (m.c:2)")


def test_long_names_keep_what_tells_them_apart():
    names = [f"loop<solve({'Field<double>&,' * 20}f(int))::[lambda(int,int)(instance{number})]>" for number in (1, 2)]
    lines = [f"work 0 s 0 9 kernel:{name}" for name in [*names, "\u00e9" * 200 + "x1"]]
    text = poptrace("profile", scripted_trace("run", ";".join(["ranks 1; 0 9 9 end", *lines])), *WHOLE).stdout
    assert re.findall(r"loop<.*", text) == ["loop<solve(...)::[lambda(...)(instance1)]>", "loop<solve(...)::[lambda(...)(instance2)]>"]
    assert "\u00e9" * 36 + "..." + "\u00e9" * 11 + "x1\n" in text


def test_info_counts_devices_and_their_work(trace):
    assert_values(info(trace), devices=2, streams=4, kernels=4, copies=1, memsets=1)
    assert re.search("Devices +2 with 4 streams: 4 kernels, 1 copy, 1 memset\n", poptrace("info", trace).stdout)


def test_a_trace_without_devices_has_empty_tables():
    plain = scripted_trace("plain", "ranks 1; 0 5 10 MPI_Barrier coll")
    assert (profile(plain)["kernels"], profile(plain)["per_device"], info(plain)["devices"]) == ([], [], 0)
    assert "Devices" not in poptrace("info", plain).stdout + poptrace("profile", plain).stdout
    assert "it has no devices" in poptrace("convert", plain, "--table", "kernels", "-o", "kernels.csv").stderr
    assert Path("kernels.csv").read_text().count("\n") == 1


def test_the_table_of_events_has_each_launch(trace):
    rows = [",".join(row.values()) for row in rows_of(trace, "kernels")]
    assert rows[:4] + rows[5:] == [
        "0,GPU 0,a,0.000020000,0.000040000,0.000020000,copy,upload,4096,0.000010000,0,cudaMemcpy,setup,,,",
        "0,GPU 0,a,0.000120000,0.000420000,0.000300000,kernel,step,,0.000100000,0,cudaLaunchKernel,solve,"
        "solve,solve (solve.c:7),main > solve (solve.c:7)",
        "0,GPU 0,a,0.000400000,0.000500000,0.000100000,kernel,halo,,0.000110000,0,cudaLaunchKernel,solve,,,",
        "0,GPU 0,b,0.000600000,0.000630000,0.000030000,memset,clear,64,,,,,,,",
        "2,GPU 0,a,0.000200000,0.000400000,0.000200000,kernel,step,,0.000090000,1,cudaLaunchKernel,,"
        "solve,solve (solve.c:7),main > solve (solve.c:7)"]
    assert [(row["rank"], row["name"]) for row in rows_of(trace, "kernels", "--window", "450us:550us")] == [("0", "halo"), ("1", "step")]


def test_perfetto_has_tracks_of_streams_and_flows_from_launches(trace):
    events = json.loads(Path(converted(trace, "run.json")).read_text())["traceEvents"]
    names = {event["tid"]: (event["pid"] - 1, event["args"]["name"]) for event in events if event.get("name") == "thread_name"}
    assert [(*names[event["tid"]], event["cat"], event["name"], event["ts"], event["dur"], event["args"]["bytes"])
            for event in events if event.get("cat") in ("kernel", "copy", "memset") and event["pid"] == 1] == [
        (0, "GPU 0, a", "copy", "upload", 20, 20, 4096), (0, "GPU 0, a", "kernel", "step", 120, 300, 0),
        (0, "GPU 0, a +", "kernel", "halo", 400, 100, 0), (0, "GPU 0, b", "memset", "clear", 600, 30, 64)]
    flows = [event for event in events if event.get("cat") == "launch"]
    assert [(event["ph"], event["id"]) for event in flows] == [(end, number) for number in range(1, 6) for end in "sf"]
    assert [(*names[event["tid"]], event["ts"]) for event in flows[4:6] + flows[8:]] == [
        (0, "thread 0", 110), (0, "GPU 0, a +", 400), (2, "thread 1", 90), (2, "GPU 0, a", 200)]


def test_a_figure_has_rows_of_streams_and_lines_of_launches(trace):
    boxes = boxes_of(trace, "--ranks", "0,2", "--messages")
    assert re.findall(r"set label '(.*?)'", Path("kept/timeline.gp").read_text()) == ["0.0", "0 a", "0 a +", "0 b", "2.0", "2.1", "2 a"]
    assert [spans_in(boxes[name], row) for name, row in [("copy", 1), ("step", 1), ("halo", 2), ("memset", 3), ("step", 6)]] == [
        [(20, 40)], [(120, 420)], [(400, 500)], [(600, 630)], [(200, 400)]]
    assert [spans_in(boxes[name], 0) for name in ("copy call", "device runtime call", "waiting for the device")] == [
        [(10, 40)], [(100, 110)], [(200, 500)]]
    assert boxes["launch"] == [(10e-6, 0, 20e-6, 1), (100e-6, 0, 120e-6, 1), (110e-6, 0, 400e-6, 2), (90e-6, 5, 200e-6, 6)]
    assert "step" not in boxes_of(trace, "--main-threads")


def test_the_viewer_says_what_ran_and_who_launched_it_in_a_browser(browser, trace):
    viewer = viewer_of(browser, trace, "--ranks", "0,2")
    assert viewer.point(300e-6, 1).split("\n") == [
        "step on rank 0, a", "Kernel", "0.000120 s to 0.000420 s (300 us)", "Device", "GPU 0, H100",
        "Launched", "by cudaLaunchKernel on thread 0, at 0.000100 s, 20.0 us before it began", "Call path", "main", "solve (solve.c:7)"]
    assert re.fullmatch(r"halo on rank 0, a\n.*Overlaps.*Call path\nsolve", viewer.point(450e-6, 2), re.S)
    assert re.search(r"Size\n4.00 KiB.*by cudaMemcpy", viewer.point(30e-6, 1), re.S)
    assert re.fullmatch(r"clear on rank 0, b\nMemset\n.*\nSize\n64 B\nDevice\nGPU 0, H100", viewer.point(615e-6, 3))
    assert "on thread 1, at 0.000090 s" in viewer.point(300e-6, 6)
    assert viewer.point(300e-6, 0).startswith("cudaDeviceSynchronize on rank 0")
    assert set(viewer.colours_at(480e-6, 0)) == {viewer.legend()["waiting for the device"]}
    # Of 3 threads and of 3 streams, each for 1,000.
    assert re.search(r"waiting for the device 10%.*step 17%", viewer.text(".legend"), re.S)
    assert viewer.colours_at(380e-6, 2)
    viewer.click("launches")
    assert not viewer.colours_at(380e-6, 2)
    assert browser.complaints() == []


def test_kernels_that_are_too_many_are_summed_in_a_browser(browser):
    queue = queue_trace(56000)
    viewer = viewer_of(browser, queue, "--memory", "64M")
    held = browser.evaluate(f"{viewer.figure}.widget.data.rows.reduce((sum, row) => sum + row.from.length, 0)")
    assert "Summed over slices" in viewer.text(".status") and 0.8 * 2 ** 18 < held < 2 ** 18 + 10
    assert re.search(r"waiting for the device 70%.*k\d 30%.*k\d 30%", viewer.text(".legend"), re.S)
    viewer.click("typical")
    start = round(sum(viewer.shown) / 2, 5)
    viewer.show(start, start + 20e-6)
    assert times_in(viewer.point(start + 5e-6, 1)) == pytest.approx((start + 3e-6, start + 9e-6))
    area = areas_of(boxes_of(queue))
    assert (area["k0"] + area["k1"]) / area["waiting for the device"] == pytest.approx(6 / 7, rel=0.02)


def test_of_too_many_streams_each_rank_keeps_its_busiest():
    require.program("gnuplot")
    lines = [f"work {rank} s{stream} 0 {stream + 1} kernel:k{stream // 88}" for rank in range(2) for stream in range(600)]
    many = scripted_trace("many", ";".join(["ranks 2; 0 600 600 end; 1 600 600 end", *lines]))
    assert "leaves out 176 rows" in poptrace("timeline", many, "-o", "many.svg").stderr
    assert {"k0", "k1"} & set(boxes_of(many)) == {"k1"}


def test_thin_rows_of_streams_come_after_those_of_threads_in_a_browser(browser):
    lines = [f"{rank} 9 9 end; work {rank} s 1 8 kernel:k" for rank in range(100)]
    viewer = viewer_of(browser, scripted_trace("run", ";".join(["ranks 100", *lines])))
    assert browser.evaluate(f"{viewer.figure}.widget.picture.rows") == [*range(0, 200, 2), *range(1, 200, 2)]
    viewer.type("ranks", "0-1")
    assert browser.evaluate(f"{viewer.figure}.widget.picture.rows") == [0, 1, 2, 3]


def test_the_report_lists_devices_and_kernels(trace):
    markup = report(trace, *WHOLE, env=WITHOUT_GNUPLOT)
    devices = section_of(markup, "devices")
    assert table_in(devices, "Devices, each")[1] == ["GPU 0", "H100", "one", "0-1", "3", "500 us", "50.0 us"]
    assert table_in(devices, "Kernels")[1] == [
        "step", "kernel", "3", "600 us", "80.0%", "200 us", "300 us", "n/a", "75.0%", "solve (solve.c:7) and 1 more"]
    assert "Kernels, copies" not in section_of(markup, "profile")


def test_hostile_names_stay_text_in_a_browser(browser):
    long_name = "k<" + "T," * 400 + ">"
    hostile = scripted_trace("hostile", f"ranks 1; 0 1 2 in:cudaLaunchKernel; 0 100 100 end; work 0 {HOSTILE} 10 60 kernel:{HOSTILE} "
                                        f"launch=1 device={HOSTILE} model={HOSTILE}; work 0 {HOSTILE} 60 90 kernel:{long_name}")
    assert list(kernels_of(hostile, *WHOLE)) == [HOSTILE, long_name]
    assert [rows_of(hostile, "kernels")[0][key] for key in ("name", "device", "stream")] == [HOSTILE] * 3
    assert HOSTILE in [event.get("name") for event in json.loads(Path(converted(hostile, "run.json")).read_text())["traceEvents"]]
    assert table_in(section_of(report(hostile, *WHOLE, env=WITHOUT_GNUPLOT), "devices"), "Kernels")[1][0] == HOSTILE
    assert_report_works(browser, "report.html", "devices")
    assert Viewer(browser).point(30e-6, 1).startswith(f"{HOSTILE} on rank 0, {HOSTILE}")
    assert len(boxes_of(hostile)) >= 3
    assert xml.dom.minidom.parse("timeline.svg").getElementsByTagName("img") == [] and not list(Path().rglob("pwned"))


def test_the_kernels_of_cloverleaf_add_up_as_its_events_do():
    require.path(CLOVERLEAF)
    kernel = profile(CLOVERLEAF, *WHOLE)["kernels"][0]
    rows = [row for row in rows_of(CLOVERLEAF, "kernels") if row["name"] == "calc_dt_kernel_100_gpu"]
    assert_values(kernel, count=50, time_s=sum(float(row["duration_s"]) for row in rows))
    assert {(row["call"], row["region"]) for row in rows} == {("cuLaunchKernel", kernel["location"])}
    assert kernel["location"] == "acc_compute@calc_dt_kernel.f90:94"


def test_the_report_of_cloverleaf_fits_the_screen_in_a_browser(browser):
    require.path(CLOVERLEAF)
    report(CLOVERLEAF, env=WITHOUT_GNUPLOT)
    assert_report_works(browser, "report.html", "devices")
