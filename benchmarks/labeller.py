"""The labeller in Chromium: opening 2,000 videos, and stepping through 1080p. `python -m benchmarks.labeller`."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.measurement import use_empty_track_cache
from benchmarks.scenes import ONE_1080P
from tests.support.programs import Process, launch_chromium

VIDEO_COUNT, STEP_COUNT, STEP_INTERVAL_SECONDS = 2000, 150, 0.1
# Resolves to the milliseconds from the key press until the next frame is drawn.
KEY_LATENCY_SCRIPT = """key => new Promise(resolve => {
  const [canvas, startTime] = [document.getElementById("viewer"), performance.now()];
  const previousFrame = canvas.dataset.frame;
  new MutationObserver((_, observer) => {
    if (canvas.dataset.frame !== previousFrame) { observer.disconnect(); resolve(performance.now() - startTime); }
  }).observe(canvas, { attributes: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def measure_steps(page: Page, key: str, step_count: int) -> str:
    """Press `key` on `page` `step_count` times, and return percentiles of the latency."""
    latencies = []
    for _ in range(step_count):
        time.sleep(STEP_INTERVAL_SECONDS)
        latencies.append(page.evaluate(KEY_LATENCY_SCRIPT, key))
    return "median {:.0f} ms, 95th percentile {:.0f}, maximum {:.0f}".format(*np.percentile(latencies, [50, 95, 100]))


def main(directory: Path, page: Page) -> None:
    """Fill `directory` with videos and labels, and print the labeller's latencies in `page`."""
    videos = [f"day {index // 50}/flight {index}.mp4" for index in range(VIDEO_COUNT)]
    source_path = shutil.copy(ONE_1080P.get_video(), directory / ".source")
    for video in videos:
        (directory / video).parent.mkdir(exist_ok=True)
        os.link(source_path, directory / video)
    rows = (f"{video},wave,{start},{start + 1},ann" for video in videos for start in (0, 2, 4))
    (directory / "labels.csv").write_text("\n".join(["video,label,start,end,subject", *rows]))
    with use_empty_track_cache(*ONE_1080P.size):
        start_time = time.perf_counter()
        with Process("aeroact", "label", directory, "--port", 0) as server:
            page.goto(server.wait_for_url())
            page.locator("#videos li").nth(VIDEO_COUNT - 1).wait_for(state="attached")
            print(f"from the command to the list of {VIDEO_COUNT} videos: {time.perf_counter() - start_time:.2f} s")
            page.locator("#viewer[data-frame]").wait_for()
            print(f"from the command to the first frame: {time.perf_counter() - start_time:.2f} s")
            print(f"forwards, during pose estimation: {measure_steps(page, 'ArrowRight', 15)}")
            page.locator("#pose-status:empty").wait_for(state="attached")
            print(f"forwards: {measure_steps(page, 'ArrowRight', STEP_COUNT)}")
            print(f"seek to the end: {page.evaluate(KEY_LATENCY_SCRIPT, 'End'):.0f} ms")
            print(f"backwards, across a key frame: {measure_steps(page, 'ArrowLeft', STEP_COUNT)}")
            start_time = time.perf_counter()
            page.keyboard.type("0w")
            page.locator("#lanes .span").nth(3).wait_for()
            page.get_by_text("Saved", exact=True).wait_for()
            print(f"saving an edit: {time.perf_counter() - start_time:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data, sync_playwright() as playwright:
        main(Path(data), launch_chromium(playwright).new_page(viewport={"width": 1600, "height": 900}))
