from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.conftest import Office
from tests.processes.procurement.purchase import quote


def test_a_whole_order_verifies(stepsign, db):
    with Harness(procurement, db=db, allow_hosts=["127.0.0.1"]) as harness:
        order = Office(harness).buy().quoted(quote("2.00 EUR/piece")).awarded()
        order.delivered("4 piece").pay()
        order.delivered("6 piece").pay()
        assert order.send({"proceed": True}).reply.state == "completed"
    assert stepsign("audit", "verify", "--db", db) == (0, "Checked 1 case: no faults.\n")
