"""The live view in Chromium: end to end for streams and files, and on published results for what the page shows."""

import base64
import io
import re
import signal
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import aeroact
from aeroact.outputs import view_events, view_frames
from aeroact.outputs.frame_result import FrameResult
from aeroact.outputs.live_view import LiveView
from aeroact.outputs.snapshots import render_snapshot
from aeroact.recognition.bundle import Bundle
from aeroact.recognition.event_pipeline import EventPipeline
from aeroact.recognition.events import Event, Notice
from aeroact.skeleton.poses import concatenate_poses
from aeroact.telemetry.positions import Position
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.reader import Frame
from tests.support.flights import Camera, create_locator, offset_position
from tests.support.frame_results import GREY_BUFFER, create_result, create_status
from tests.support.programs import Process, encode_low_latency, find_free_port, start_sender
from tests.support.synthetic_signals import create_segments, synthesise_signaller
from tests.support.synthetic_video import render_action, write_video

PHONE, TABLET, LAPTOP = ({"width": x, "height": y} for x, y in [(360, 640), (820, 1180), (1366, 768)])
LARGE_BOX, SMALL_BOX = (500, 100, 700, 600), (1200, 40, 1220, 80)
SOURCE_LOST = Notice("source", "camera", "lost", 5.0, reason="end of stream", wall_time=1.8e9)
LONG_TIMEOUT_MS = 60_000


@pytest.fixture(scope="module")
def clip(tmp_path_factory, _pose_pipeline):
    """A leaning person."""
    directory = tmp_path_factory.mktemp("view")
    source = write_video(directory / "source.mp4", render_action("lean", 0, seconds=3))
    return encode_low_latency(source, directory / "lean.mp4")


@pytest.fixture
def view(page):
    """A served view, which `page` has open."""
    with LiveView("camera", "0") as view:
        page.goto(view.url)
        yield view


def create_event(event_id, label, start, end, **fields):
    return Event(event_id, "camera", event_id, label, start, end, 0.9, LARGE_BOX, start, **fields)


@contextmanager
def repeat_live_result(view, result):
    """Publish `result` to `view` as a live source does, until the block exits."""

    def publish_frames():
        while not stop.wait(0.1):
            view.publish_frame(replace(result, delay=0.02))

    stop, thread = threading.Event(), threading.Thread(target=publish_frames)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def replay_signals(view, choice, *tracks, start=0.0, end, pipeline=None):
    """Publish the results of the skeletons in `tracks` from `start` to `end` seconds, and return the pipeline."""
    pipeline = pipeline or EventPipeline.from_bundle(Bundle.from_name(None), True, choice)
    rows = concatenate_poses(list(tracks))
    for poses in rows[(start <= rows.time) & (rows.time < end)].split_by_frame():
        frame = Frame(int(poses.frame[0]), float(poses.time[0]), GREY_BUFFER)
        events = pipeline.update(poses, frame.time)
        statuses, marshaller = list(map(pipeline.get_status, poses.track.tolist())), pipeline.marshaller_filter
        view.publish_frame(FrameResult(frame, poses, statuses, marshaller.locked_track, None, "camera", choice))
        for event in events:
            view.publish_event(event)
    return pipeline


def get_rectangles(page, selector):
    return page.evaluate(
        "selector => [...document.querySelectorAll(selector)].map(x => x.getBoundingClientRect().toJSON())", selector
    )


def get_style(page, selector, name):
    """Return the computed style `name` at `selector` in one step. A locator's element can be replaced before use."""
    script = "([selector, name]) => [...document.querySelectorAll(selector)].map(x => getComputedStyle(x)[name])"
    [value] = page.evaluate(script, [selector, name])
    return value


def is_overlapping(first, second):
    sides = [("left", "right"), ("top", "bottom")]
    return all(min(first[high], second[high]) - max(first[low], second[low]) > 0.1 for low, high in sides)


def decode_image(locator):
    [url] = locator.evaluate_all("images => images.map(image => image.src)")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])), formats=["JPEG"]))


def assert_nothing_current(page, reason):
    """Assert that `page` gives `reason` for having no frame, and shows no frame, person, bar or ongoing event."""
    expect(page.locator("#detail")).to_contain_text(reason, timeout=LONG_TIMEOUT_MS)
    expect(page.locator("#headline")).to_have_text("No picture")
    expect(page.locator("#stage img:visible, #overlay *, #tags *, #people li, progress:visible")).to_have_count(0)
    assert not {"now", "Nobody"} & set(page.locator("body").inner_text().split())


def test_view_follows_stream_through_loss_restart_and_kill_despite_stalled_client(clip, page):
    url = f"udp://127.0.0.1:{find_free_port()}"
    with Process("aeroact", "recognize", url, "--view-at", 0, "--rate", 5) as process:
        view_url = process.wait_for_url()
        assert view_url.startswith("http://127.0.0.1:")
        page.set_viewport_size(PHONE)
        with socket.create_connection(("127.0.0.1", urlsplit(view_url).port)) as stalled_client:
            stalled_client.sendall(b"GET /state?width=640 HTTP/1.1\r\nHost: localhost\r\n")
            page.goto(view_url)
            with start_sender(clip, url):
                expect(page.locator("#sightings .ongoing")).to_contain_text("now", timeout=LONG_TIMEOUT_MS)
                expect(page.locator("#people .tag")).to_have_text("1", timeout=LONG_TIMEOUT_MS)
                positive_rate = re.compile(r"^[0.]*[1-9][\d.]* frames/s")
                expect(page.locator("#timing")).to_contain_text(positive_rate, timeout=LONG_TIMEOUT_MS)
                expect(page.locator("#overlay g")).to_have_count(1, timeout=LONG_TIMEOUT_MS)
        assert_nothing_current(page, "Source lost")
        assert page.request.get(f"{view_url}state", headers={"Host": "other.test"}).status == 403
        assert page.request.get(f"{view_url}state", headers={"Sec-Fetch-Site": "cross-site"}).status == 403
        with start_sender(clip, url):
            expect(page.locator("#sightings .ongoing")).to_contain_text("now", timeout=LONG_TIMEOUT_MS)
            expect(page.locator("#frame")).to_be_visible(timeout=LONG_TIMEOUT_MS)
            process.kill()
            assert_nothing_current(page, "aeroact is not responding")
    expect(page.locator("#sightings li").last.locator("img")).to_be_visible()


def test_command_shows_finished_file_until_interrupted(clip, page):
    with Process("aeroact", "recognize", clip, "--model", "none", "--view-at", "127.0.0.2:0") as process:
        view_url = process.wait_for_url()
        assert page.request.get(view_url.partition("?")[0] + "state").status == 403, "this address requires a key"
        page.goto(view_url)
        expect(page.locator("#headline")).to_have_text("Finished", timeout=LONG_TIMEOUT_MS)
        process.read_line()
        page.reload()
        expect(page.locator("#detail")).to_have_text("0 actions, 1 sighting")
        expect(page.locator("#sightings li")).to_have_count(1)
        expect(page.locator("#source")).to_have_text("lean.mp4")
        expect(page.locator("#frame")).to_be_visible()
        image = decode_image(page.locator("#frame"))
        assert image.shape == (240, 320, 3) and np.abs(image[:, :20].astype(int) - 120).max() < 10
        assert (image.max(-1) < 70).sum() > 500, "the person"
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait_for_exit() == 0


def test_recognize_returns_at_end_of_file_and_page_keeps_all_events(clip, page):
    port = find_free_port()
    results = aeroact.recognize(clip, "none", view=str(port))
    next(results)
    page.goto(f"http://127.0.0.1:{port}/")
    expect(page.locator("#frame")).to_be_visible()
    assert list(results) == []
    page.wait_for_event("requestfailed")
    expect(page.locator("#headline")).to_have_text("Finished")
    expect(page.locator("#sightings li img")).to_have_count(1)


def test_view_stays_dark_after_restart_until_new_frame(view, page):
    with repeat_live_result(view, create_result([create_status(1, "turn_left", 0.99)])):
        expect(page.locator("#headline")).to_have_text("turn_left")
    view.publish_event(SOURCE_LOST)
    assert_nothing_current(page, "Source lost: end of stream")
    view.publish_event(replace(SOURCE_LOST, state="back", time=31.0, reason=None))
    expect(page.locator("#actions .label")).to_have_text(["source back", "source lost"])
    assert_nothing_current(page, "Waiting for a frame")
    with repeat_live_result(view, create_result([], buffer=FrameBuffer(np.zeros((90, 160, 3), np.uint8)))):
        expect(page.locator("#headline")).to_have_text("Nobody in view")
        assert decode_image(page.locator("#frame")).shape == (90, 160, 3)


def test_view_discards_stale_frame_without_notice(view, page):
    view.publish_event(create_event(1, "turn_left", 0, None))
    with repeat_live_result(view, create_result([create_status(1, "turn_left")])):
        expect(page.locator("#actions .duration")).to_have_text("now")
        expect(page.locator("#actions .duration")).to_be_visible()
    assert_nothing_current(page, "Waiting for a frame")


def test_page_discards_frame_when_server_hangs_and_recovers(view, page):
    view.publish_frame(create_result([create_status(1, "turn_left")]))
    expect(page.locator("#headline")).to_have_text("turn_left")
    page.route("**/state?*", lambda _: None)
    assert_nothing_current(page, "aeroact is not responding")
    page.unroute_all()
    expect(page.locator("#headline")).to_have_text("turn_left")


def test_page_drops_events_of_previous_run(page):
    with LiveView("first", address := str(find_free_port())) as view:
        view.publish_event(create_event(1, "hover", 0, 1))
        page.goto(view.url)
        expect(page.locator("#actions .label")).to_have_text("hover")
    with LiveView("second", address) as view:
        view.publish_event(create_event(2, "land", 0, 1))
        expect(page.locator("#actions .label")).to_have_text(["land"])


def test_view_dims_everyone_until_marshaller_locks_and_then_the_others(view, page):
    marshaller = synthesise_signaller(create_segments("turn_left", "identify_gate", "hover"), 2, (900, 400))
    bystander = synthesise_signaller(create_segments("turn_right", "turn_right", "move_upwards"), 1, (300, 400))
    pipeline = replay_signals(view, "auto", marshaller, bystander, end=2.6)
    expect(page.locator("#people .label")).to_have_text(["ignored (turn_right)", "ignored (turn_left)"])
    expect(page.locator("#headline")).to_have_text("Waiting for identify_gate")
    expect(page.locator("#tags .ignored")).to_have_text(["1", "2"])
    expect(page.locator("#overlay .ignored")).to_have_count(2)
    expect(page.locator("progress:visible")).to_have_count(0)

    replay_signals(view, "auto", marshaller, bystander, start=2.6, end=8.5, pipeline=pipeline)
    expect(page.locator("#headline")).to_have_text("hover")
    expect(page.locator("#people .label")).to_have_text(["marshaller: hover", "ignored (move_upwards)"])
    assert float(get_style(page, "#overlay .ignored", "opacity")) < 0.5
    assert get_style(page, "#overlay g:not(.ignored)", "opacity") == "1"


def test_view_does_not_show_ignored_signal_of_marshaller(view, page):
    replay_signals(view, 1, synthesise_signaller(create_segments("hover"), from_behind=True), end=2.6)
    expect(page.locator("#headline")).to_have_text("Signal ignored")
    expect(page.locator("progress:visible")).to_have_count(0)
    view.publish_event(Notice("marshaller", "camera", "lost", 9.0, 1))
    empty_result = create_result([], clip="camera", marshaller_choice=1)
    view.publish_frame(replace(empty_result, frame=Frame(99, 9.0, GREY_BUFFER)))
    expect(page.locator("#headline")).to_have_text("Marshaller lost")


@pytest.mark.parametrize("viewport", [PHONE, TABLET, LAPTOP], ids=["phone", "tablet", "laptop"])
def test_layout_is_fixed_for_long_address_and_any_state(view, page, viewport):
    page.set_viewport_size(viewport)
    assert_nothing_current(page, "Waiting for a frame")
    [header, stage] = get_rectangles(page, "header, #stage")
    statuses = [create_status(1, "slow_down_engine_on_side"), *map(create_status, range(2, 30))]
    with repeat_live_result(view, create_result(statuses, clip=f"rtsp://{'camera.' * 30}test/main")):
        expect(page.locator("#timing")).to_contain_text("20 ms")
        assert get_rectangles(page, "header, #stage") == [header, stage]
        assert all(x["height"] < 20 and x["right"] <= viewport["width"] for x in get_rectangles(page, "header > *"))
        assert float(get_style(page, "#headline", "fontSize").removesuffix("px")) >= 28
        assert page.locator("#headline").evaluate("x => x.scrollHeight <= x.clientHeight")
        assert page.evaluate("({width: document.body.scrollWidth, height: document.body.scrollHeight})") == viewport


def test_banner_shows_most_urgent_person_with_matching_bar(view, page):
    statuses = [
        create_status(1),
        create_status(2, "sighting", 0.4),
        create_status(3, "sighting", 0.8),
        create_status(4, "<b>wave</b>", 0.95),
        create_status(5, "call_for_help", 0.7),
    ]
    while len(statuses) > 1:
        view.publish_frame(create_result(statuses))
        *statuses, expected = statuses
        expect(page.locator("#detail .tag")).to_have_text(str(expected.track))
        expect(page.locator("#headline")).to_have_text(expected.action)
        expect(page.locator("#score")).to_have_js_property("value", expected.score)
        bars = page.locator("#people progress").evaluate_all("bars => bars.map(bar => bar.value)")
        assert bars == [expected.score, *(x.score for x in statuses[:0:-1])]
    view.publish_frame(create_result(statuses))
    expect(page.locator("#headline")).to_have_text("1 person")
    expect(page.locator("progress:visible")).to_have_count(0)


def test_inset_enlarges_small_person_without_covering_them(view, page):
    image = GREY_BUFFER.image.copy()
    image[40:80, 1200:1220] = 0, 0, 255
    page.set_viewport_size(PHONE)
    view.publish_frame(create_result([create_status(1, "sighting")], [SMALL_BOX], FrameBuffer(image)))
    expect(page.locator("#inset img")).to_be_visible()
    inset, person = get_rectangles(page, "#inset img") + get_rectangles(page, "#overlay g")
    blue_row_fraction = (decode_image(page.locator("#inset img"))[..., 2] > 200).any(1).mean()
    assert blue_row_fraction * inset["height"] > 3 * 40 * PHONE["width"] / 1280
    assert not is_overlapping(inset, person)
    view.publish_frame(create_result([create_status(1, "sighting")], [LARGE_BOX]))
    expect(page.locator("#inset")).to_be_hidden()


def test_tags_never_overlap_and_match_one_line_per_person(view, page):
    page.set_viewport_size(PHONE)
    for count in (2, 9, 25):
        rng = np.random.default_rng(count)
        corners = np.clip(rng.uniform(0, (1280, 720)) + rng.normal(0, 60, (count, 2)), 0, (1250, 660))
        statuses = [create_status(1, "turn_left"), *map(create_status, range(2, count + 1))]
        view.publish_frame(create_result(statuses, np.hstack([corners, corners + np.array([30, 60])])))
        expect(page.locator("#tags .tag")).to_have_count(count)
        stage, *rectangles = get_rectangles(page, "#stage, #inset, #tags .tag")
        assert not any(is_overlapping(*pair) for pair in combinations(rectangles, 2))
        for low, high in [("left", "right"), ("top", "bottom")]:
            assert all(stage[low] - 0.1 <= x[low] and x[high] <= stage[high] + 0.1 for x in rectangles)
        assert all(row["height"] < 30 for row in get_rectangles(page, "#people li"))
        tag_colours, line_colours = (
            page.locator(f"{parent} .tag").evaluate_all("tags => tags.map(x => getComputedStyle(x).backgroundColor)")
            for parent in ("#tags", "#people")
        )
        assert tag_colours == line_colours and len(set(tag_colours)) == min(count, 8)


def test_events_show_clock_time_snapshot_and_position_in_order(view, page):
    start_time = time.time()
    view.publish_frame(replace(create_result([], delay=0.0), frame=Frame(0, 7200.0, GREY_BUFFER)))
    end_time, position = time.time(), Position(54.123456, -3.5, 7.2)
    view.publish_event(create_event(1, "hover", 3600, None), render_snapshot(GREY_BUFFER, LARGE_BOX, 0))
    view.publish_event(create_event(2, "land", 3601, 3602))
    expect(page.locator("#actions .label")).to_have_text(["land", "hover"])
    view.publish_event(create_event(1, "hover", 3600, 3604.5, position=position))
    expect(page.locator("#actions .duration")).to_have_text(["1.0 s", "4.5 s"])
    row = page.locator("#actions li").last
    expect(row.locator("small")).to_have_text("54.12346, -3.50000 ±8 m")
    expect(row.locator("img")).to_be_visible()
    clock_seconds = range(int(start_time) - 3600, int(end_time) - 3599)
    assert row.locator("time").inner_text() in {time.strftime("%H:%M:%S", time.localtime(x)) for x in clock_seconds}


def test_sightings_do_not_displace_actions(view, page, monkeypatch):
    monkeypatch.setattr(view_events, "MAX_EVENT_COUNT", 120)
    page.set_viewport_size(PHONE)
    view.publish_event(create_event(1, "emergency_stop", 0, 1, position=Position(54.1, -3.5, 7)))
    for event_id in range(2, 152):
        view.publish_event(create_event(event_id, None, event_id, event_id + 1))
        if event_id == 100:
            expect(page.locator("#sightings li")).to_have_count(99)
    for _ in range(2):  # the page's list, then the server's
        expect(page.locator("#sightings .tag")).to_have_text([str(track) for track in range(151, 31, -1)])
        expect(page.locator("#sightings h2")).to_contain_text("latest 120 of 150")
        expect(page.locator("#actions li")).to_be_in_viewport(ratio=1)
        expect(page.locator("#sightings li").first).to_be_in_viewport(ratio=1)
        page.reload()


def test_plan_shows_aircraft_and_people_north_up_without_other_requests(view, page):
    view.publish_frame(create_result([]))
    expect(page.locator("#headline")).to_have_text("Nobody in view")
    expect(page.locator("#plan")).to_be_hidden()
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    origin = -16.8, 179.9999  # the person to the east is across the antimeridian
    camera = Camera(*origin, height=50, heading=45, pitch=-45)
    boxes = [camera.project_box(offset_position(*origin, *metres)) for metres in [(50, 20), (20, 50)]]
    statuses = [create_status(1, "sighting"), create_status(2, "sighting")]
    result = create_result(statuses, boxes, locator=create_locator([camera]))
    result.locator.update(result.frame, result.poses)
    view.publish_frame(result)
    view.publish_event(create_event(7, None, 0, 1, position=Position(*offset_position(*origin, -30, 0), 5)))
    expect(page.locator("#plan :is(.past, .current) text")).to_have_text(["7", "2", "1"])
    expect(page.locator("#plan p")).to_have_text("-16.80000, 179.99990")
    expect(page.locator("#plan .height")).to_have_text("50 m up")
    expect(page.locator("#detail")).to_contain_text("-16.7995")
    *markers, aircraft = (
        np.array(point)
        for selector in ("#plan :is(.past, .current)", "#plan .aircraft")
        for point in page.locator(selector).evaluate_all("all => all.map(x => [x.getCTM().e, -x.getCTM().f])")
    )
    [scale_bar] = get_rectangles(page, "#plan .scale path")
    metres_per_pixel = float(page.locator("#plan .scale").text_content().split()[0]) / scale_bar["width"]
    assert np.abs((markers - aircraft) * metres_per_pixel - [(0, -30), (50, 20), (20, 50)]).max() < 2
    assert "rotate(45" in page.locator("#plan .aircraft").get_attribute("transform")
    view.publish_event(SOURCE_LOST)
    expect(page.locator("#plan :is(.current, .aircraft)")).to_have_count(0)
    assert all(url.startswith((view.url, "data:")) for url in requested_urls)


def test_finished_view_names_the_clip_of_each_event_and_incomplete_files(view, page):
    for event_id, clip in enumerate(["a.mp4", "b.mp4"], 1):
        view.publish_frame(create_result([], clip=clip))
        view.publish_event(replace(create_event(event_id, None, 70 - event_id, 80), clip=clip))
    view.publish_omission("c.mp4", "no video stream")
    view.finish()
    expect(page.locator("#detail")).to_have_text("1 file incomplete, 0 actions, 2 sightings")
    expect(page.locator("#sightings time")).to_have_text(["1:08.0", "1:09.0"])
    expect(page.locator("#sightings .clip:visible")).to_have_text(["b.mp4", "a.mp4"])
    expect(page.locator("#actions li")).to_contain_text("c.mp4: no video stream")


def test_view_encodes_nothing_unless_page_is_visible(page, monkeypatch):
    encoded_images = []
    monkeypatch.setattr(
        view_frames, "encode_jpeg", lambda x, f=view_frames.encode_jpeg: encoded_images.append(x) or f(x)
    )
    page.clock.install()
    page.add_init_script("Object.defineProperty(document, 'hidden', { value: true, writable: true })")
    with LiveView("camera", "0") as view:
        view.publish_frame(create_result([create_status(1, "hover")], [SMALL_BOX]))
        view.publish_event(create_event(1, "hover", 0, 1), render_snapshot(GREY_BUFFER, SMALL_BOX, 0))
        page.goto(view.url)
        page.clock.run_for(1000)
        assert page.request.get(f"{view.url}state").json()["phase"] == "running"
        assert encoded_images == []
        page.evaluate("document.hidden = false")
        expect(page.locator("#headline")).to_have_text("hover")
        for _ in range(5):
            assert page.request.get(f"{view.url}state?width=1280").json()["frame"]["image"]
        assert len(encoded_images) == 3, "the frame, the inset and the snapshot, once for all clients"


def test_view_rejects_invalid_address():
    with pytest.raises(aeroact.AeroactError, match="'here' is neither PORT nor HOST:PORT"):
        LiveView("camera", "here")
