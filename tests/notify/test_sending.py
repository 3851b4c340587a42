import logging
import socket
import subprocess
import sys
import traceback
from dataclasses import replace

import pytest

from fairwatch import notify
from fairwatch.config.schema import Address, Channel
from fairwatch.domain.errors import FairwatchError
from fairwatch.domain.message import Message
from fairwatch.notify import faults
from fairwatch.notify.services import deliveries, service_at
from tests.notify.servers import free_port

SECRET = "s3cretT0ken"
MESSAGE = Message(
    subject="Breach: Förderung",
    html="<html><head><style>p{}</style></head><body><p>Women are <b>behind</b>.</p></body></html>",
    text="Women are behind.",
    alerts=[{"id": "fairness-1", "level": "breach", "low": -0.1}],
    tone="failure",
    headlines=["BREACH: Women are behind."],
    footer="https://example.org/index.html",
)


def failure_of(url):
    with pytest.raises(FairwatchError) as caught:
        notify.send(Channel(url=url, name="desk"), MESSAGE)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert 'Channel "desk"' in str(caught.value)
    return str(caught.value)


def test_importing_loads_no_heavy_library():
    code = "import sys, fairwatch.notify; sys.exit(bool({'apprise', 'requests'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_mail_has_html_and_a_plain_part(mailbox):
    notify.send(Channel(url=mailbox.url), MESSAGE)
    (mail,) = mailbox.mails
    assert mail["Subject"] == MESSAGE.subject
    assert mail.get_body(("html",)).get_content().strip() == MESSAGE.html
    assert mail.get_body(("plain",)).get_content().strip() == "Women are behind."


def test_mail_can_be_asked_for_as_text(mailbox):
    notify.send(Channel(url=mailbox.url + "&format=text"), replace(MESSAGE, text="Only text."))
    assert mailbox.mails[0].get_content().strip() == "Only text."


def test_subject_cannot_add_a_header(mailbox):
    notify.send(Channel(url=mailbox.url), replace(MESSAGE, subject="Hi\r\nBcc: x@example.org"))
    assert mailbox.mails[0]["Subject"] == "Hi Bcc: x@example.org"
    assert mailbox.mails[0]["Bcc"] is None


def test_webhook_carries_the_alerts_as_data_in_one_message_however_long(web):
    text = "@here <b> " * 10_000 + "end"
    notify.send(Channel(url=web.url), replace(MESSAGE, text=text))
    (post,) = web.posts
    assert (post["title"], post["message"], post["type"]) == (MESSAGE.subject, text, "failure")
    assert post["alerts"] == MESSAGE.alerts


def test_chat_gets_no_mention_markup_or_remote_image(web):
    text = "@channel <!here> [bank](https://example.org) **bold** _it_ eod_fpr"
    notify.send(Channel(url=f"mmost://{web.host}/token"), replace(MESSAGE, text=text))
    (post,) = web.posts
    for live in ("@channel", "<!here>", "](", "**", " _it"):
        assert live not in post["text"]
    assert text in post["text"].replace("\N{ZERO WIDTH SPACE}", "").replace("\\", "")
    assert not post.get("icon_url")


@pytest.mark.parametrize("alerts", [3, 200])
def test_where_room_is_short_every_headline_and_the_link_arrive(web, alerts):
    headlines = [f"BREACH: alert number {number} is about a gap." for number in range(alerts)]
    message = replace(MESSAGE, text="Details. " * 2000, headlines=headlines)
    notify.send(Channel(url=f"mmost://{web.host}/token"), message)
    texts = [post["text"] for post in web.posts]
    assert (len(texts) == 1) == (alerts == 3)
    assert [line for text in texts for line in text.splitlines() if "number" in line] == headlines
    assert all(text.endswith(MESSAGE.footer) for text in texts)


@pytest.mark.parametrize(
    "url", ["json://me:{secret}@{host}/{secret}", "mailto://me:{secret}@{host}?from=a@example.org"]
)
def test_server_that_is_down_is_reported_without_the_secret(url, caplog):
    caplog.set_level(logging.DEBUG)
    assert "refused" in failure_of(url.format(secret=SECRET, host=f"127.0.0.1:{free_port()}"))
    assert SECRET not in caplog.text


@pytest.mark.parametrize("mood", ["hangs", "drips"])
def test_slow_web_server_is_cut_off(web, mood, monkeypatch):
    monkeypatch.setattr(faults, "DEADLINE", 0.5)
    web.mood = mood
    assert "did not answer in time" in failure_of(f"{web.url}/{SECRET}")
    with pytest.raises(FairwatchError, match="did not answer in time"):
        notify.heartbeat(Address(url=f"http://{web.host}/"))


def test_silent_mail_server_is_cut_off(monkeypatch):
    monkeypatch.setattr(faults, "DEADLINE", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"mailto://127.0.0.1:{silent.getsockname()[1]}?from=a@example.org"
        assert "did not answer in time" in failure_of(url)


def test_passing_faults_are_tried_again(web, mailbox):
    web.statuses, mailbox.replies = [503, 429], ["451 Try later"]
    notify.send(Channel(url=web.url), MESSAGE)
    notify.send(Channel(url=mailbox.url), MESSAGE)
    assert (len(web.posts), len(mailbox.mails)) == (1, 1)


def test_lasting_faults_are_not_tried_again(web, mailbox):
    web.statuses, mailbox.replies = [401], [f"550 No {SECRET}"]
    assert "HTTP status 401" in failure_of(f"{web.url}/{SECRET}")
    assert "code 550" in failure_of(mailbox.url)
    assert web.posts == mailbox.mails == []


def test_url_that_is_not_understood_is_not_quoted():
    assert "does not understand" in failure_of(f"nonsense://{SECRET}")


def test_check_names_a_missing_variable_and_sends_nothing(web, monkeypatch):
    monkeypatch.delenv("DESK_URL", raising=False)
    with pytest.raises(FairwatchError, match="DESK_URL is not set"):
        notify.check(Channel(url_env="DESK_URL"))
    monkeypatch.setenv("DESK_URL", web.url)
    notify.check(Channel(url_env="DESK_URL"))
    assert web.calls == 0


def test_keys_are_readable_distinct_and_outlast_a_new_password():
    def key(**keys):
        return notify.channel_key(Channel(**keys))

    assert (key(name="desk", url_env="MAIL"), key(url_env="MAIL")) == ("desk", "MAIL")
    first = key(url=f"mailtos://me:{SECRET}@example.org?to=a@example.org")
    assert first.startswith("mailtos-")
    assert first == key(url="mailtos://me:new@example.org?to=a@example.org")
    assert first != key(url=f"mailtos://me:{SECRET}@example.org?to=b@example.org")
    assert key(url="mailto://example.org:25?to=a@example.org") != key(
        url="mailto://example.org:25?to=b@example.org"
    )
    assert SECRET.lower() not in (first + key(url=SECRET)).lower()


def test_heartbeat_calls_its_url_and_never_quotes_it(web):
    address = Address(url=f"http://{web.host}/{SECRET}")
    notify.heartbeat(address)
    assert web.gets == [f"/{SECRET}"]
    web.status = 404
    with pytest.raises(FairwatchError, match="HTTP status 404") as caught:
        notify.heartbeat(address)
    assert SECRET not in str(caught.value)


def test_heartbeat_takes_only_http(tmp_path):
    with pytest.raises(FairwatchError, match="must begin with https"):
        notify.heartbeat(Address(url=tmp_path.as_uri()))


def test_webhook_may_take_longer_than_apprise_would_wait(web):
    web.delay = 4.5
    notify.send(Channel(url=web.url), MESSAGE)
    assert web.calls == 1


def test_retry_after_is_waited_for_or_left_to_the_next_run(web):
    web.statuses, web.retry_after = [429], "2"
    notify.send(Channel(url=web.url), MESSAGE)
    assert web.times[1] - web.times[0] >= 2
    web.statuses, web.retry_after = [503], "3600"
    assert "503" in failure_of(web.url)
    assert web.calls == 3


def test_teams_gets_every_headline_and_the_link():
    headlines = [f"BREACH: {number} " + "gap " * 35 for number in range(12)]
    message = replace(MESSAGE, text="Details. " * 500, headlines=headlines)
    service = service_at("workflow://127.0.0.1:1/workflow/signature")
    bodies = [call.keywords["body"] for call in deliveries(service, message)]
    assert [line for body in bodies for line in body.split("\n\n")[:-1]] == headlines
    assert all(len(body) < service.body_maxlen and body.endswith("index.html") for body in bodies)


@pytest.mark.parametrize("more", [",boss.example.org", "&cc=boss@"])
def test_a_mistyped_address_is_a_fault_and_the_others_still_get_their_mail(monitor, mailbox, more):
    monitor.configure(notify=[{"url": mailbox.url + more}])
    assert "addresses in its URL is not valid" in monitor.call("check", status=2).output
    said = monitor.call("alerts", "test", status=1).output
    assert "addresses in its URL is not valid" in said
    assert "Sent" not in said
    assert mailbox.envelopes == ["auditor@example.org"]


def test_teams_gets_paragraphs_and_links_to_our_pages_only():
    ours = "https://example.org/my_reports/index.html"
    text = f"First *line*\n[a](https://elsewhere.example)\n{ours}"
    service, sent = service_at("workflows://127.0.0.1/flow/signature"), []
    service.send = lambda body, **_: sent.append(body) or True
    for deliver in deliveries(service, replace(MESSAGE, text=text, links=(ours,))):
        assert deliver()
    assert sent[0].split("\n\n") == [
        "First \\*line\\*",
        "[a]\N{ZERO WIDTH SPACE}(https://elsewhere.example)",
        f"[index.html]({ours})",
    ]
