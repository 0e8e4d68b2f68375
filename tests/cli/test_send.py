import json


def test_events_are_sent_as_they_are_and_a_table_in_the_plain_form(pipeline, tmp_path):
    lines = [b'{"id": "1",  "text": "hello"}', b"{bad"]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines) + b"\n\n")
    (tmp_path / "a.csv").write_text("id,comment,user\n2,idiot,7\n")
    assert pipeline.command("send", tmp_path / "a.jsonl").stdout.startswith("sent 2 records")
    pipeline.command("send", tmp_path / "a.csv")
    values = {message.value() for message in pipeline.messages(pipeline.topics.input)}
    (row,) = values - set(lines)
    assert (len(values), json.loads(row)) == (3, {"id": "2", "text": "idiot", "author_id": "7"})


def test_a_line_that_kafka_would_refuse_is_named_and_the_rest_are_sent(pipeline):
    lines = b'{"id": "1", "text": "%s"}\n{"id": "2", "text": ""}' % (b"a" * 2_000_000)
    result = pipeline.command("send", "-", stdin=lines, check=False)
    assert (result.returncode, result.stderr[:29]) == (1, "modstream: line 1 is not sent")
    assert len(pipeline.messages(pipeline.topics.input)) == 1
