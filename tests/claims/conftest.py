import json

import pytest

from softdeep.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(command, status=0):
        assert main(command.split()) == status
        out, err = capsys.readouterr()
        return err if status == 2 else json.loads(out) if "--json" in command else out

    return call
