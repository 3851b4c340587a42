"""Alerts through the real commands, as timelines."""

import subprocess
from datetime import date, timedelta

import pytest
from click.testing import CliRunner

from fairwatch.cli import cli
from tests.notify.servers import free_port
from tests.notify.workspaces import FAIRWATCH, add_days, channel, configure

START = date(2024, 1, 1)


class CommandLine:
    def __init__(self, folder):
        self.folder, self.today = folder, START

    def command(self, *arguments):
        words = ["-w", str(self.folder), *map(str, arguments)]
        return CliRunner().invoke(cli, words, catch_exceptions=False)

    def live(self, days, gap):
        self.today = add_days(self.folder, self.today, days, gap)

    def run(self):
        return self.command("run", "--direct", "--as-of", self.today)

    def night_after(self, days, gap):
        self.live(days, gap)
        result = self.run()
        assert result.exit_code == 0, result.output


@pytest.fixture
def monitor(tmp_path, web):
    return CommandLine(configure(tmp_path, channel(web.url, name="hook")))


def news(web):
    """What each message said about fairness, since the last look."""
    posts, web.posts[:] = web.posts[:], []
    return [[a["change"] for a in post["alerts"] if a["kind"] == "fairness"] for post in posts]


def test_each_channel_gets_one_message_and_a_rerun_sends_none(monitor, web, mailbox):
    second_limit = '[[limits]]\nmetric = "di"\nmin = 0.8\n'
    configure(monitor.folder, second_limit + channel(web.url) + channel(mailbox.url))
    monitor.night_after(20, gap=40)
    monitor.run()
    assert news(web) == [["breach", "breach"]]
    (mail,) = mailbox.mails
    for part in ("html", "plain"):
        text = mail.get_body((part,)).get_content()
        assert "female" in text
        assert "alerts ack fairness-" in text
        assert "simulated" in text.lower()


def test_plain_part_of_a_mail_keeps_the_links(monitor, mailbox):
    path = configure(monitor.folder, channel(mailbox.url)) / "fairwatch.toml"
    path.write_text('report_url = "https://example.org/fair"\n' + path.read_text())
    monitor.night_after(20, gap=40)
    text = mailbox.mails[0].get_body(("plain",)).get_content()
    assert "https://example.org/fair/alerts/fairness-" in text


@pytest.mark.long
def test_history_sends_only_what_is_open_and_later_its_end(monitor, web):
    monitor.live(20, gap=40)
    monitor.live(90, gap=0)
    monitor.night_after(30, gap=40)
    assert monitor.command("alerts", "list", "--all").output.count("(fairness-") == 2
    assert news(web) == [["breach"]]
    monitor.night_after(90, gap=0)
    assert news(web) == [["resolved"]]


def test_failed_delivery_fails_the_run_shows_in_status_and_is_made_up(monitor, web, mailbox):
    configure(monitor.folder, channel(web.url, name="hook") + channel(mailbox.url))
    web.status = 500
    monitor.live(20, gap=40)
    failed = monitor.run()
    assert failed.exit_code == 1
    assert 'Channel "hook"' in failed.output
    assert "Unsent    to hook" in monitor.command("status").output
    web.status = 200
    assert monitor.run().exit_code == 0
    assert (news(web), len(mailbox.mails)) == ([["breach"]], 1)
    assert "Unsent" not in monitor.command("status").output


def test_process_killed_between_storing_and_sending_loses_nothing(monitor, web):
    web.mood = "hangs"
    monitor.live(20, gap=40)
    command = [*FAIRWATCH, "run", "--direct", "--as-of", str(monitor.today)]
    with subprocess.Popen(command, cwd=monitor.folder) as process:
        was_sending = web.called.wait(120)
        process.kill()
    assert was_sending
    assert "Unsent    to hook" in monitor.command("status").output
    web.mood = None
    assert monitor.run().exit_code == 0
    assert news(web) == [["breach"]]


def test_alerts_test_tries_every_channel(monitor, web, mailbox):
    down = channel(f"json://127.0.0.1:{free_port()}/token", name="down")
    configure(monitor.folder, down + channel(web.url) + channel(mailbox.url))
    result = monitor.command("alerts", "test")
    assert result.exit_code == 1
    assert 'Channel "down"' in result.output
    assert (len(web.posts), len(mailbox.mails)) == (1, 1)


def test_reminders_go_on_until_acknowledged(monitor, web):
    monitor.night_after(20, gap=40)
    id = web.posts[0]["alerts"][0]["id"]
    monitor.night_after(6, gap=40)
    assert news(web) == [["breach"]]
    monitor.night_after(1, gap=40)
    assert news(web) == [["reminder"]]
    assert monitor.command("alerts", "ack", id).exit_code == 0
    monitor.night_after(8, gap=40)
    assert news(web) == []


def test_silence_holds_through_its_last_day(monitor, web):
    monitor.night_after(20, gap=40)
    id, until = web.posts.pop()["alerts"][0]["id"], monitor.today + timedelta(10)
    monitor.command("alerts", "silence", id, "--until", until, "--reason", "Fix under way")
    monitor.night_after(10, gap=40)
    assert news(web) == []
    monitor.night_after(1, gap=40)
    assert news(web) == [["reminder"]]


def test_only_a_watch_channel_hears_of_a_crossing(monitor, web, mailbox):
    configure(monitor.folder, channel(web.url, level="watch") + channel(mailbox.url))
    monitor.night_after(31, gap=11)
    assert (news(web), len(mailbox.mails)) == ([["watch"]], 0)
    monitor.night_after(20, gap=40)
    assert (news(web), len(mailbox.mails)) == ([["breach"]], 1)


def test_heartbeat_follows_only_good_runs(monitor, web):
    configure(monitor.folder, f'[heartbeat]\nurl = "http://{web.host}/beat"\n')
    monitor.night_after(5, gap=0)
    assert web.gets == ["/beat"]
    (monitor.folder / "inbox/other.csv").write_text("some,other\nfile,here\n")
    assert monitor.run().exit_code == 1
    assert web.gets == ["/beat"]


def test_two_channels_cannot_share_a_name(monitor, web, mailbox):
    configure(monitor.folder, channel(web.url, name="desk") + channel(mailbox.url, name="desk"))
    result = monitor.command("alerts", "test")
    assert result.exit_code == 2
    assert "same name" in result.output


def test_one_bad_address_repeats_nothing_for_the_others_and_catches_up(monitor, mailbox):
    mailbox.unknown.add("left@example.org")
    others = "&cc=left@example.org&bcc=board@example.org"
    configure(monitor.folder, channel(mailbox.url + others, name="desk"))
    everyone_else = ["auditor@example.org", "board@example.org"]
    for days, expected in ((20, everyone_else), (1, []), (7, everyone_else)):
        monitor.live(days, gap=40)
        result = monitor.run()
        assert (result.exit_code, mailbox.envelopes) == (1, expected)
        assert "not delivered to left@example.org" in result.output
        mailbox.envelopes.clear()
    assert "left@example.org" in monitor.command("status").output
    mailbox.unknown.clear()
    monitor.night_after(1, gap=40)
    assert mailbox.envelopes == ["left@example.org"]
    assert "BREACH" in mailbox.mails[-1].get_body(("plain",)).get_content().upper()
    monitor.night_after(1, gap=40)
    assert mailbox.envelopes == ["left@example.org"]
