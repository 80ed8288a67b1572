from nh.adapters.files import remove_tree, resolve_inside, write_private
from support.repos import write


def test_a_path_or_link_that_leaves_the_root_resolves_to_nothing(tmp_path):
    write(tmp_path, {"root/a": "", "root-beside/b": ""})
    root = tmp_path / "root"
    (root / "out").symlink_to("../root-beside")
    (root / "in").symlink_to("a")
    assert resolve_inside(root, "in") == root / "a"
    assert resolve_inside(root, "new/file") == root / "new/file"
    assert [resolve_inside(root, path) for path in ("out/b", "../root-beside/b", tmp_path)] == [None] * 3


async def test_removal_copes_with_read_only_folders_and_follows_no_link(tmp_path):
    write(tmp_path, {"gone/locked/a": "", "kept/b": ""})
    (tmp_path / "gone/link").symlink_to(tmp_path / "kept")
    (tmp_path / "gone/locked").chmod(0o500)
    await remove_tree(tmp_path / "gone")
    await remove_tree(tmp_path / "never there")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "kept", tmp_path / "kept/b"]


def test_a_private_file_replaces_a_public_one(tmp_path):
    write(tmp_path, {"token": "old"})
    write_private(tmp_path / "token", "new")
    assert [(file.read_text(), file.stat().st_mode & 0o777) for file in tmp_path.iterdir()] == [("new", 0o600)]
