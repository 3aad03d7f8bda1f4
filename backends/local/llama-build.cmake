# Read by llama.cpp's build (see install.py). llama-cpp-python always asks for the `common` library, which it never
# loads and which takes longer to compile than all the rest. A plain variable hides that cached choice.
set(LLAMA_BUILD_COMMON OFF)
