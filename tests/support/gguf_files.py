"""Writes GGUF files: changed copies of a model, and small quantised models with random weights."""

import gguf
import numpy as np

ARCHITECTURES = {"dense": "qwen3", "window": "gemma3", "hybrid": "qwen35"}
"""llama.cpp's name for a model with full attention, a sliding window, or recurrent layers."""
NORMS = {
    "dense": ("attn_norm", "ffn_norm"),
    "window": ("attn_norm", "ffn_norm", "post_attention_norm", "post_ffw_norm"),
    "hybrid": ("attn_norm", "post_attention_norm"),
}
TEMPLATE = "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}<s>assistant\n"
HEAD_SIZE = 64
CONVOLUTION_SIZE = 4
VOCABULARY_SIZE = 2048
"""The worker's calibration of its kernels uses token numbers up to about 2,000."""
Q4_0_BLOCK_WEIGHTS = 32
Q4_0_BLOCK_BYTES = 18
"""A block is a 16-bit scale, followed by four bits for each weight."""


def write_and_close(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_to_catalogue(home, name, path, **settings):
    """List a GGUF in the user's catalogue with these numeric settings, and return its name."""
    home.mkdir(exist_ok=True)
    with (home / "catalogue.toml").open("a") as catalogue:
        catalogue.write(f'[{name}]\nsource = "gguf:{path}"\n')
        for key, value in settings.items():
            catalogue.write(f"{key} = {value}\n")
    return name


def rewrite(source, target, *, changes=None, split_max_tensors=0):
    """Copy a model of the llama architecture with `changes` to its metadata, or split in parts."""
    changes = changes or {}
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(target, "llama", split_max_tensors=split_max_tensors)
    for name, field in reader.fields.items():
        if name.startswith("GGUF.") or name == "general.architecture":
            continue  # the writer adds these itself
        # An array has two types: its own, and that of its items.
        writer.add_key_value(name, changes.get(name, field.contents()), *field.types[:2])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    write_and_close(writer)
    return target


def listed_random_model(home, kind, **shape):
    """List a `random_model` in the user's catalogue, and return its name.

    It gets a limit on its justification, which it would otherwise seldom end.
    """
    home.mkdir(exist_ok=True)
    path = random_model(home / f"{kind}.gguf", kind, **shape)
    return add_to_catalogue(home, kind, path, justification_limit=30)


def random_model(path, kind, *, width=64, layers=2, window=128, template=TEMPLATE):
    """Write a model of one of the `ARCHITECTURES` with random Q4_0 weights, and return its path.

    Layers 0, 2, 4 and so on are recurrent in a hybrid, and have the sliding window in a model with
    one. There is a token for each byte.
    """
    generator = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, ARCHITECTURES[kind])
    _add_vocabulary(writer)
    writer.add_chat_template(template)
    _add_shape(writer, kind, width, layers, window)
    for name, shape in _tensor_shapes(kind, width, layers).items():
        if name.endswith("norm.weight"):
            writer.add_tensor(name, np.ones(shape, np.float32))
        elif len(shape) == 1 or "conv1d" in name:
            # Small decay rates let the recurrent state remember early tokens.
            writer.add_tensor(name, -generator.random(shape, np.float32) / 10)
        else:
            matrix = _random_q4_0_matrix(generator, *shape)
            writer.add_tensor(name, matrix, raw_dtype=gguf.GGMLQuantizationType.Q4_0)
    write_and_close(writer)
    return path


def _random_q4_0_matrix(generator, rows, columns):
    blocks_in_row = columns // Q4_0_BLOCK_WEIGHTS
    blocks = generator.integers(0, 256, (rows, blocks_in_row, Q4_0_BLOCK_BYTES), np.uint8)
    # Dividing by the root of the width keeps a layer's output about as large as its input.
    scales = generator.choice([-0.25, 0.25], (rows, blocks_in_row, 1)) / columns**0.5
    blocks[..., :2] = scales.astype(np.float16).view(np.uint8)
    return blocks.reshape(rows, -1)


def _add_vocabulary(writer):
    token_types = {
        "<unk>": gguf.TokenType.UNKNOWN,
        "<s>": gguf.TokenType.CONTROL,
        "</s>": gguf.TokenType.CONTROL,
        "▁": gguf.TokenType.NORMAL,
    }
    for byte in range(256):
        token_types[f"<0x{byte:02X}>"] = gguf.TokenType.BYTE
    for number in range(VOCABULARY_SIZE - len(token_types)):
        token_types[f"w{number}"] = gguf.TokenType.NORMAL
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(token_types))
    writer.add_token_types(list(token_types.values()))
    writer.add_token_scores([0.0] * VOCABULARY_SIZE)
    writer.add_add_space_prefix(False)


def _add_shape(writer, kind, width, layers, window):
    heads = width // HEAD_SIZE
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(32768)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(2 * width)
    writer.add_block_count(layers)
    writer.add_head_count(heads)
    writer.add_head_count_kv(heads)
    writer.add_key_length(HEAD_SIZE)
    writer.add_value_length(HEAD_SIZE)
    writer.add_layer_norm_rms_eps(1e-6)
    if kind == "window":
        writer.add_sliding_window(window)
        writer.add_sliding_window_pattern(2)
    if kind == "hybrid":
        writer.add_full_attention_interval(2)
        writer.add_rope_dimension_sections([11, 11, 10, 0])
        writer.add_ssm_conv_kernel(CONVOLUTION_SIZE)
        writer.add_ssm_inner_size(width)
        writer.add_ssm_state_size(HEAD_SIZE)
        writer.add_ssm_time_step_rank(heads)
        writer.add_ssm_group_count(heads)


def _tensor_shapes(kind, width, layers):
    """Return the name and shape of every tensor that llama.cpp expects of the architecture."""
    shapes = {"token_embd.weight": (VOCABULARY_SIZE, width), "output_norm.weight": (width,)}
    for layer in range(layers):
        layer_shapes = {
            "ffn_gate.weight": (2 * width, width),
            "ffn_up.weight": (2 * width, width),
            "ffn_down.weight": (width, 2 * width),
        }
        for norm in NORMS[kind]:
            layer_shapes[f"{norm}.weight"] = (width,)
        if kind == "hybrid" and layer % 2 == 0:
            layer_shapes |= _recurrent_shapes(width)
        else:
            layer_shapes |= _attention_shapes(width, gated=kind == "hybrid")
        for name, shape in layer_shapes.items():
            shapes[f"blk.{layer}.{name}"] = shape
    return shapes


def _attention_shapes(width, gated):
    query_rows = 2 * width if gated else width  # the gate shares the query's matrix
    return {
        "attn_k.weight": (width, width),
        "attn_v.weight": (width, width),
        "attn_output.weight": (width, width),
        "attn_q.weight": (query_rows, width),
        "attn_q_norm.weight": (HEAD_SIZE,),
        "attn_k_norm.weight": (HEAD_SIZE,),
    }


def _recurrent_shapes(width):
    heads = width // HEAD_SIZE
    return {
        "attn_qkv.weight": (3 * width, width),
        "attn_gate.weight": (width, width),
        "ssm_out.weight": (width, width),
        "ssm_beta.weight": (heads, width),
        "ssm_alpha.weight": (heads, width),
        "ssm_conv1d.weight": (3 * width, CONVOLUTION_SIZE),
        "ssm_norm.weight": (HEAD_SIZE,),
        "ssm_dt.bias": (heads,),
        "ssm_a": (heads,),
    }
