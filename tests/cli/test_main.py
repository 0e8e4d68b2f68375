import re
from pathlib import Path

from modstream.cli.main import build
from modstream.cli.terminal import printable, safe_json

ROOT = Path(__file__).parents[2]


def leaves(command, words=()):
    children = getattr(command, "commands", None)
    if not children:
        return {words: command}
    return {k: v for n, child in children.items() for k, v in leaves(child, (*words, n)).items()}


def test_every_flag_is_a_variable_too():
    for command in leaves(build()).values():
        for parameter in command.params:
            if (flag := parameter.opts[0]).startswith("--"):
                assert parameter.envvar == "MODSTREAM_" + flag[2:].replace("-", "_").upper()


def test_the_docs_name_every_command_and_only_real_flags():
    commands = leaves(build())
    pages = "\n".join(p.read_text() for p in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    for words, command in commands.items():
        assert f"`{' '.join(words)}" in (ROOT / "docs" / "commands.md").read_text()
        flags = {"--help", *(flag for p in command.params for flag in p.opts + p.secondary_opts)}
        for use in re.findall(
            rf"modstream {' '.join(words)} ([^`|\n]*)", pages.replace("\\\n", "")
        ):
            assert set(re.findall(r"(?<!\S)--[a-z-]+", use)) <= flags, use


def test_users_text_does_not_act_on_a_terminal():
    assert printable("a\x1b[2J\n\u202eb é") == "a\\x1b[2J\\n\\u202eb é"
    assert safe_json('"\x9b2J é"'.encode()) == '"\\u009b2J é"'.encode()
