from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, ValidationError

from stepsign.values import Place, ValueProblem
from stepsign.values.place_names import AIRPORT_NAMES, CITY_NAMES


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("北京市", "Beijing"),
        (" peking ", "Beijing"),
        ("臺北", "Taipei"),
        ("MÜNCHEN", "Munich"),
        ("Zürich", "Zurich"),
        ("上海浦东国际机场", "PVG"),
        ("桃園機場", "TPE"),
        ("London Heathrow Airport", "LHR"),
        ("Shanghai (SHA)", "SHA"),
        ("ｐｖｇ", "PVG"),
        ("Graz", "GRZ"),
        ("London, Ontario", "YXU"),
    ],
)
def test_a_place_is_read_as_people_name_it(typed, canonical):
    assert Place.parse(typed) == canonical


def test_every_name_round_trips_and_has_airports_with_time_zones():
    for name, canonical in (CITY_NAMES | AIRPORT_NAMES).items():
        place = Place.parse(name)
        assert place == canonical == Place.parse(str(place))
        assert all(ZoneInfo(airport.time_zone) for airport in place.airports)


def test_the_main_airport_comes_first():
    main, other = Place("上海").airports
    assert (main.iata, main.city, main.country, other.iata) == ("PVG", "Shanghai", "CN", "SHA")


@pytest.mark.parametrize(
    ("typed", "code"),
    [("Atlantis City", "invalid"), ("", "invalid"), ("机场", "invalid"), ("Portland", "ambiguous")],
)
def test_an_unknown_or_ambiguous_place_is_refused(typed, code):
    with pytest.raises(ValueProblem, match="IATA") as problem:
        Place.parse(typed)
    assert problem.value.code == code


def test_a_place_is_a_text_field():
    class Trip(BaseModel):
        to: Place

    assert Trip(to="虹桥").model_dump_json() == '{"to":"SHA"}'
    with pytest.raises(ValidationError):
        Trip(to=5)
