"""Files of labels, as people save them."""

import json
from pathlib import Path

import numpy as np
import pytest

LABELS = ["tench, Tinca tinca", 'Größe "猫" \\ %s', "crane", "<b>"]


@pytest.fixture
def classify(model):
    np.save("x.npy", np.array([[0.5, 3, -1, 2]], np.float32))
    return ["run", model(("n", 4)), "x.npy"]


def numbered(form, first=0):
    """Rows out of order, from a form that places the number, the label or the quoted label."""
    quoted = ['"' + label.replace('"', '""') + '"' for label in LABELS]
    return "".join(form.format(first + i, LABELS[i], quoted[i]) + "\n" for i in [3, 0, 1, 2])


def test_labels_beside_the_model_are_found(swath, classify):
    Path("model.labels.txt").write_text("a\nb\x1b[2J\nc\nd\n")
    assert swath(*classify, "--top", 1).stdout.split() == ["x.npy", "3.0000", "#1", "b?[2J"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\n".join(LABELS)),
        ("a.txt", "\ufeff" + "\r\n".join(LABELS) + "\r\n\r\n"),
        ("a.txt", "\r".join(LABELS) + "\r"),
        ("a.txt", "".join(f" {label}\t\n" for label in LABELS)),
        ("a.csv", "".join('"' + label.replace('"', '""') + '"\n' for label in LABELS)),
        ("a.txt", "\n\n".join(LABELS)),
        ("a.txt", "# classes\n" + "\n".join(LABELS)),
        ("a.csv", "".join(f"{label},,\n,,\n" for label in LABELS)),
        ("a.csv", numbered("{0},{1}")),
        ("a.csv", numbered('"{0}";{1}', first=1)),
        ("a.csv", "Classes\n\nindex,label\n" + numbered("{0},{2}\n")),
        ("a.csv", "label,index\n" + numbered("{2},{0}")),
        ("a.csv", "species,label\n" + numbered("{2},{0}")),
        ("a.csv", "index,mid,display_name,seen\n" + numbered("{0}.0,/m/{0},{2},yes")),
        ("a.csv", "sep=;\nLabel;Seen\n" + "".join(f"{label};yes\n" for label in LABELS)),
        ("a.tsv", numbered("{0}\t{1}")),
        ("a.txt", numbered("{0} {1}")),
        ("a.yaml", "names:\n" + numbered("  {0}: {1}")),
        ("a.json", "\ufeff" + json.dumps(LABELS)),
        ("a.JSON", json.dumps(dict(enumerate(LABELS)))),
        ("keras.json", json.dumps({i: [f"n{i}", label] for i, label in enumerate(LABELS)})),
        ("config.json", json.dumps({"size": 1, "id2label": dict(enumerate(LABELS))})),
    ],
)
def test_labels_as_people_save_them(swath, classify, name, text):
    Path(name).write_bytes(text.encode())
    top = swath.json(*classify, "--labels", name)["top"]
    assert [entry["label"] for entry in top] == [LABELS[index] for index in [1, 3, 0, 2]]


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.txt", b"label\na\nb\nc\nd\n", "5 labels, but the model scores 4 classes; if the first"),
        ("a.txt", "a\nb\nc\nd".encode("utf-16"), "UTF-8"),
        ("a.txt", "a\nb\nc\nd".encode("utf-16-le"), "UTF-8"),
        ("a.txt", "a\nb\nc\né".encode("cp1252"), "UTF-8"),
        ("a.txt", b"\n", "no labels"),
        ("a.txt", b"a\n", "has 1 label, but"),
        ("a.txt", b"0,a\n1,b\n2,c\n", "has 3 labels"),
        ("a.json", b'{"1": "a"}', 'keyed from "0", but there is no "0"'),
        ("a.json", b'["a", 5]', "label 1 is not text"),
        ("a.json", b'"a"', "list of labels"),
        ("a.json", b'["a",\n"b" "c"]', "not valid JSON: the first mistake is on line 2"),
        ("a.json", b'["a"', "not valid JSON: it ends too soon"),
        ("a.json", b"", "not valid JSON"),
        ("a.json", b"[1e999]", "too large"),
        ("a.json", b"[" * 100_000 + b"]" * 100_000, "list of labels"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_labels(swath, classify, name, contents, cause):
    Path(name).write_bytes(contents)
    message = swath.refusal(*classify, "--labels", name)
    assert name in message
    assert cause in message
    assert "json.exception" not in message


@pytest.mark.parametrize(
    ("rows", "is_noted"),
    [
        (["a", "", "c", "d"], False),
        (["#a", "b", "c", "d"], False),
        (["1 star", "2 stars", "3 stars", "4 stars"], False),
        (["1:00", "2:00", "3:00", "4:00"], False),
        (["3", "2", "1", "0"], False),
        (["0,a", "b", "2,c", "3,d"], False),
        (["1,000 yen", "2,000 yen", "5,000 yen", "10,000 yen"], True),
        (["0,a", "1,b", "1,c", "3,d"], True),
    ],
)
def test_rows_that_are_labels_stay_whole(swath, classify, rows, is_noted):
    Path("a.txt").write_text("\n".join(rows))
    done = swath(*classify, "--labels", "a.txt", "--json")
    assert {e["index"]: e["label"] for e in json.loads(done.stdout)["top"]} == dict(enumerate(rows))
    assert ("numbers are not 0 to 3" in done.stderr) == is_noted
