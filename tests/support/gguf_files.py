"""Variants of a real GGUF."""

import gguf


def rewrite(source, target, *, changes=None, split_max_tensors=0):
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(target, "llama", split_max_tensors=split_max_tensors)
    for name, field in reader.fields.items():
        if not name.startswith("GGUF.") and name != "general.architecture":
            value = (changes or {}).get(name, field.contents())
            if value is not None:
                writer.add_key_value(
                    name, value, field.types[0], field.types[1] if len(field.types) > 1 else None
                )
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target
