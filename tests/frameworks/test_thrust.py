"""A Thrust program from NVIDIA's compiler, which needs no --with."""

import json

from catalog import FOLDER

from harness import MIB, ROOT, Profile, line_of

SOURCE = FOLDER / "thrust_sort.cu"


def test_vectors_and_the_sorts_buffer_are_on_their_lines(box, toolkit):
    built = box.plain(toolkit / "bin/nvcc", "-g", "-cudart", "shared", SOURCE, "-o", "sort")
    assert built.returncode == 0, built.stderr
    simulate, program = (ROOT / "dev", "sim"), ("./sort", "--oom")
    plain = box.plain(*simulate, *program)
    ran = box.plain(
        *simulate, "vramtrack", "run", "-o", "r.json", "--", *program, SIM_BOOKS=box.books
    )
    assert (ran.returncode, ran.stdout) == (plain.returncode, plain.stdout)
    assert ran.returncode == 1 and ran.stdout.startswith(f"vectors {128 * MIB}\n")

    books = json.loads(box.books.read_text())
    profile = Profile(ran.stdout, ran.stderr, box.path / "r.json", books)
    held = {profile.place(site): site["at_peak"] for site in profile.sites(kind="allocated")}
    keys, values, sort = ((SOURCE.name, line_of(SOURCE, m)) for m in ("keys", "values", "sort"))
    temporary = profile.book["max"]["allocated"] - 128 * MIB
    assert temporary >= 128 * MIB and held == {keys: 64 * MIB, values: 64 * MIB, sort: temporary}
    [failure] = profile.process["failures"]
    assert (failure["bytes"], profile.place(failure)) == (4 << 40, keys)
    assert profile.process["phases"] == []
