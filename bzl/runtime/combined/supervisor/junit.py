"""The XML report."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ..journal import Case

NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def xml_element(tag: str, **attributes: str) -> ElementTree.Element:
    return ElementTree.Element(tag, {key: re.sub(NOT_XML, "\ufffd", text) for key, text in attributes.items()})


def xml_totals(tag: str, name: str, cases: Sequence[Case]) -> ElementTree.Element:
    outcomes = [case.outcome for case in cases]
    return xml_element(
        tag,
        name=name,
        tests=str(len(cases)),
        failures=str(outcomes.count("failure")),
        errors=str(outcomes.count("error")),
        skipped=str(outcomes.count("skipped")),
        time=f"{sum(case.seconds for case in cases):.3f}",
    )


def write_xml(file: str, cases: Sequence[Case]) -> None:
    suites: dict[str, list[Case]] = {}
    for case in cases:
        suites.setdefault(case.test.suite, []).append(case)
    root = xml_totals("testsuites", "", cases)
    for name, members in suites.items():
        root.append(xml_totals("testsuite", name, members))
        for case in members:
            test = xml_element("testcase", name=case.test.name, classname=name, time=f"{case.seconds:.3f}")
            if case.outcome != "passed":
                test.append(xml_element(case.outcome, message=case.message))
                test[0].text = re.sub(NOT_XML, "\ufffd", case.detail)
            root[-1].append(test)
    os.makedirs(Path(file).parent, exist_ok=True)
    ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
