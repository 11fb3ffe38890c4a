"""A file is known by its content, and stays the file it was through later answers."""

import hashlib

import pytest
from pydantic import BaseModel

from stepsign import File, Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.core.files import file_of
from stepsign.engine.messages import Message


class Row(BaseModel):
    vendor: str
    photo: File | None = None


class Plain(BaseModel):
    note: str = ""
    scan: File | None = None
    rows: list[Row] = []


class Listed(Plain):
    files: list[File] = []


def filing(form):
    async def read(case, given, text):
        for file in case.files:
            case.warn("Read.", acknowledge=(await case.read(file)).decode())
        return given

    process = Process("filing")
    process.ask("papers", form, read=read, signers=[Signer("manager")])
    return process


class WorkQueue:
    def __init__(self, harness):
        self.harness, self.case = harness, None
        self.agent, self.boss = harness.agent("bot"), harness.person("boss", "manager")

    def send(self, answer, *files):
        attached = {file_of(name, "", body.encode()): body.encode() for name, body in files}
        message = Message("filing", repr((answer, files)), self.case, answer, files=attached)
        reply = self.agent._reply(self.harness._engine.commands.send(self.agent._caller, message))
        self.case, self.part = reply.case_id, reply.open[0]
        assert not any(faults for _, faults in verify_all(self.harness._engine.store))
        return [error.code for error in reply.errors]

    def back(self):
        return self.boss.sign(self.case, "send_back").open[0]["form_data"]

    @property
    def read(self):
        return sorted(w["acknowledge"] for w in self.part["warnings"] if w["acknowledge"])

    @property
    def told(self):
        return " ".join(w["text"] for w in self.part["warnings"] if not w["acknowledge"])

    @property
    def photos(self):
        return [row["photo"]["sha256"] for row in self.part["proposal"]["rows"]]


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def row(vendor, photo="image.jpg"):
    return {"vendor": vendor, "photo": photo}


@pytest.fixture
def desk(run):
    return lambda form=Plain: WorkQueue(run(filing(form)))


@pytest.mark.parametrize("form", [Plain, Listed])
@pytest.mark.parametrize("bodies", ["a", "ab"])
def test_the_form_as_it_was_sent_back_keeps_its_files_and_their_warnings(desk, form, bodies):
    desk = desk(form)
    desk.send({"note": "x"}, *((f"{body}.txt", body) for body in bodies))
    assert desk.send(desk.back()) == []
    assert (desk.read, desk.told) == (list(bodies), "")
    assert desk.boss.sign(desk.case).errors[0].field == "acknowledge"
    assert desk.boss.sign(desk.case, acknowledge=list(bodies)).state == "completed"


def test_a_replaced_proposal_keeps_the_file_that_it_names(desk):
    desk = desk(Listed)
    desk.send({}, ("a.txt", "a"))
    desk.send({"files": ["a.txt"]}, ("a.txt", "b"))
    assert (desk.read, desk.told) == (["a", "b"], "")
    names = [file["name"] for file in desk.part["proposal"]["files"]]
    assert names == ["a.txt", f"a-{sha('b')[:8]}.txt"]


def test_signers_are_told_of_a_dropped_file_however_often_the_answer_is_replaced(desk):
    desk = desk()
    desk.send({}, ("a.txt", "a"))
    desk.send({"note": "one"})
    desk.send({"note": "two"})
    desk.send({"send_back": "papers", "comment": "Again"})
    desk.send({"note": "three"})
    assert desk.read == []
    assert "a.txt" in desk.told
    assert desk.boss.sign(desk.case).state == "completed"


def test_a_new_file_takes_the_place_of_its_namesake_in_a_single_field(desk):
    desk = desk()
    desk.send({}, ("a.txt", "a"))
    desk.send(desk.back(), ("a.txt", "b"))
    assert desk.read == ["b"]
    assert "another file named a.txt" in desk.told


def test_the_same_bytes_are_one_file(desk):
    desk = desk(Listed)
    desk.send({"scan": "copy.txt"}, ("a.txt", "a"), ("copy.txt", "a"))
    desk.send(desk.back(), ("again.txt", "a"))
    assert (len(desk.part["files"]), desk.told) == (1, "")


def test_each_row_keeps_the_photo_that_it_meant(desk):
    desk = desk()
    desk.send({"rows": [row("A")]}, ("image.jpg", "a"))
    rows = desk.back()["rows"]
    assert desk.send({"rows": [row("B"), row("C")]}, ("image.jpg", "b")) == ["ambiguous"]
    assert desk.send({"rows": [row("B"), *rows]}, ("image.jpg", "b")) == []
    assert desk.photos == [sha("b"), sha("a")]
    desk.send(desk.back())
    assert (desk.photos, desk.told) == ([sha("b"), sha("a")], "")


def test_a_name_that_two_attachments_share_is_settled_by_a_hash(desk):
    desk, both = desk(), [("image.jpg", "a"), ("image.jpg", "b")]
    assert desk.send({"rows": [row("A"), row("B")]}, *both) == ["ambiguous"]
    assert desk.send({"rows": [row("A", sha("a")), row("B")]}, *both) == []
    assert desk.photos == [sha("a"), sha("b")]
