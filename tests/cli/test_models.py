from backends.catalogue import resolve
from backends.local.files import model_files
from tests.support.command import spirits
from tests.support.tiny_family import TINY

FILE = "Qwen3-0.6B-Q8_0.gguf"


def test_pull_shows_size_and_progress_and_the_list_follows(hub):
    hub.files[FILE] = b"GGUF" + bytes(1000)
    assert "download 0.64 GB" in spirits("models").stdout
    assert not hub.requests
    pulled = spirits("models", "pull", "Qwen3-0.6B")
    assert "0.64 GB" in pulled.stderr and "downloading" in pulled.stderr
    assert pulled.stdout.strip().endswith(FILE)
    assert "download 0.64 GB" not in spirits("models", "list").stdout


def test_nothing_is_fetched_unless_the_command_line_names_it(hub):
    refusal = spirits("run", "starter", status=2).stderr
    assert "spirits models pull smollm3-3b-q4" in refusal and "disk    7.9 GB" in refusal
    assert not hub.requests
    assert "refused it (403)" in spirits("run", "--seats", "qwen3-0.6b", status=2).stderr


def test_a_model_on_disk_needs_no_network(hub, tiny_model):
    spirits("run", "--seats", f"1x{TINY}", "--periods", 1, "--layout", "compact", "--seed", 1)
    assert not hub.requests


def test_a_source_named_alone_keeps_the_file_and_sampling_that_it_always_had():
    listed = resolve("smollm2-1.7b")
    alone = resolve(listed.source)
    assert [model_files(entry)[0].name for entry in (listed, alone)] == [
        "model-Q4_0.gguf",
        "model-Q8_0.gguf",
    ]
    assert (alone.top_p, alone.max_tokens) == (1, None)


def test_users_extend_the_catalogue(home):
    home.mkdir()
    (home / "catalogue.toml").write_text('["Mine"]\nsource = "hf:me/repo/m.gguf"\nsize_gb = 3.5')
    assert "download 3.5 GB" in spirits("models").stdout
    assert "Did you mean mine?" in spirits("run", "--seats", "mien", status=2).stderr
    (home / "catalogue.toml").write_text('["mine"]\nsource = "hf:me/repo/m.gguf"\nsize = 3.5')
    assert "size_gb" in spirits("models", status=2).stderr
