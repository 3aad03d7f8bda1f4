/* Multiplies Q6_K weights by a short batch of tokens, with AVX2.
 *
 * About a quarter of a Q4_K_M file is Q6_K, which llama.cpp does not repack on x86. Its tiled
 * kernel suits prefill, but in a decode step of a few tokens most of the time goes to making tiles.
 * It also rounds differently from llama.cpp's kernel for fewer than 8 tokens, so a repeatable step
 * would have to be padded to 8. This kernel gives a token the same bits in any short batch.
 */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <immintrin.h>

#include "ggml.h"

enum {
    SUPERBLOCK = 256, /* weights that share a float scale. Each 16 also have an integer scale */
    TOKENS = 4,       /* tokens that are multiplied with a superblock once it is unpacked */
    MIN_PREFILL_ROWS = 64, /* as in kernels.py: decode steps have fewer rows than this */
    PREFETCH = 2048,  /* how many bytes ahead the weights are prefetched */
};

/* These mirror ggml/src/ggml-common.h. A weight is scale * block_scale * (six bits - 32). */
typedef struct {
    uint8_t low_nibbles[SUPERBLOCK / 2];
    uint8_t high_bits[SUPERBLOCK / 4];
    int8_t block_scales[SUPERBLOCK / 16];
    uint16_t scale;
} Q6_K;

typedef struct {
    float scale;
    int8_t quants[SUPERBLOCK];
    int16_t block_sums[SUPERBLOCK / 16];
} Q8_K;

/* These declarations are the parts of ggml/src/ggml-cpu/ggml-cpu-impl.h and quants.h that we use.
 */
typedef struct {
    int thread, threads;
    size_t scratch_bytes;
    void *scratch;
    struct ggml_threadpool *pool;
} ComputeParams;

void ggml_barrier(struct ggml_threadpool *pool);
void quantize_row_q8_K(const float *values, void *quantised, int64_t count);

/* Python turns this kernel on here, for the models whose Q4_K weights go to q4.c. */
bool spirits_takes_q6_K = false;

static inline __m256i load(const void *bytes) { return _mm256_loadu_si256(bytes); }

/* Unpacks weights 32 * part to 32 * part + 31 of a superblock, as bytes from 0 to 63. */
static inline __m256i unpack(const Q6_K *weights, int part) {
    int half = part / 4, quarter = part % 4;
    __m256i low = load(weights->low_nibbles + 64 * half + 32 * (quarter % 2));
    __m256i high = load(weights->high_bits + 32 * half);
    low = _mm256_and_si256(_mm256_srli_epi16(low, 4 * (quarter / 2)), _mm256_set1_epi8(15));
    high = _mm256_and_si256(_mm256_srli_epi16(high, 2 * quarter), _mm256_set1_epi8(3));
    return _mm256_or_si256(low, _mm256_slli_epi16(high, 4));
}

static inline float sum_of_lanes(__m256 lanes) {
    __m128 four = _mm256_castps256_ps128(lanes) + _mm256_extractf128_ps(lanes, 1);
    return (four[0] + four[1]) + (four[2] + four[3]);
}

/* Computes the dot products of one column of weights with four tokens. */
static void dot_four(const Q6_K *weights, const Q8_K *tokens[TOKENS], int superblocks,
                     float products[TOKENS]) {
    __m256 totals[TOKENS] = {0};
    for (int superblock = 0; superblock < superblocks; superblock++, weights++) {
        for (size_t line = 0; line < sizeof(Q6_K); line += 64) {
            _mm_prefetch((const char *) weights + PREFETCH + line, _MM_HINT_T0);
        }
        /* The weights stay unsigned, so the sums start at -32 * block_scale * sum(activations). */
        __m128i block_scales = _mm_loadu_si128((const void *) weights->block_scales);
        __m256i offsets =
            _mm256_mullo_epi16(_mm256_cvtepi8_epi16(block_scales), _mm256_set1_epi16(-32));
        __m256i sums[TOKENS];
#pragma GCC unroll 4
        for (int token = 0; token < TOKENS; token++) {
            sums[token] = _mm256_madd_epi16(offsets, load(tokens[token][superblock].block_sums));
        }
#pragma GCC unroll 8
        for (int part = 0; part < SUPERBLOCK / 32; part++) {
            __m256i quants = unpack(weights, part);
            /* A part spans two blocks of 16 weights. Spread each one's scale over its lanes. */
            int64_t every_byte = 0x0101010101010101;
            __m128i two_blocks = _mm_set_epi64x((2 * part + 1) * every_byte, 2 * part * every_byte);
            __m256i scales = _mm256_cvtepi8_epi16(_mm_shuffle_epi8(block_scales, two_blocks));
#pragma GCC unroll 4
            for (int token = 0; token < TOKENS; token++) {
                __m256i activations = load(tokens[token][superblock].quants + 32 * part);
                __m256i pairs = _mm256_maddubs_epi16(quants, activations);
                sums[token] = _mm256_add_epi32(sums[token], _mm256_madd_epi16(pairs, scales));
            }
        }
        float weight_scale = _cvtsh_ss(weights->scale);
#pragma GCC unroll 4
        for (int token = 0; token < TOKENS; token++) {
            __m256 scale = _mm256_set1_ps(weight_scale * tokens[token][superblock].scale);
            totals[token] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums[token]), scale, totals[token]);
        }
    }
    for (int token = 0; token < TOKENS; token++) products[token] = sum_of_lanes(totals[token]);
}

/* Computes the matrix product. Every thread calls it: each quantises its share of the tokens, waits
 * for the others, and then multiplies its share of the columns. */
static void multiply(const ComputeParams *params, struct ggml_tensor *result) {
    const struct ggml_tensor *weights = result->src[0], *inputs = result->src[1];
    int64_t width = weights->ne[0], columns = weights->ne[1], count = inputs->ne[1];
    int superblocks = (int) (width / SUPERBLOCK);
    Q8_K *quantised = params->scratch;
    for (int64_t token = params->thread; token < count; token += params->threads) {
        quantize_row_q8_K((const float *) inputs->data + token * width,
                          quantised + token * superblocks, width);
    }
    ggml_barrier(params->pool);

    int64_t end = columns * (params->thread + 1) / params->threads;
    for (int64_t column = columns * params->thread / params->threads; column < end; column++) {
        for (int64_t first = 0; first < count; first += TOKENS) {
            /* A last group of fewer than four is padded with its first token. */
            const Q8_K *tokens[TOKENS];
            for (int member = 0; member < TOKENS; member++) {
                tokens[member] =
                    quantised + (first + member < count ? first + member : first) * superblocks;
            }
            float products[TOKENS];
            dot_four((const Q6_K *) weights->data + column * superblocks, tokens, superblocks,
                     products);
            for (int member = 0; member < TOKENS && first + member < count; member++) {
                ((float *) result->data)[(first + member) * columns + column] = products[member];
            }
        }
    }
}

static bool is_plain_matrix(const struct ggml_tensor *tensor) {
    return ggml_n_dims(tensor) <= 2 && ggml_is_contiguous(tensor);
}

/* This is llama.cpp's function that ours replaces. It gets the products that we do not take. */
static bool (*llama_kernel)(const ComputeParams *, struct ggml_tensor *);

__attribute__((constructor)) static void find_llama_kernel(void) {
    llama_kernel = dlsym(RTLD_NEXT, "ggml_compute_forward_mul_mat_tiled");
}

/* llama.cpp calls this first for every product with weights that it has not repacked. Returning
 * true tells it that the product is done. */
bool ggml_compute_forward_mul_mat_tiled(const ComputeParams *params, struct ggml_tensor *result) {
    const struct ggml_tensor *weights = result->src[0], *inputs = result->src[1];
    bool is_ours = spirits_takes_q6_K && weights->type == GGML_TYPE_Q6_K &&
                   inputs->type == GGML_TYPE_F32 && inputs->ne[1] < MIN_PREFILL_ROWS &&
                   is_plain_matrix(weights) && is_plain_matrix(inputs) && is_plain_matrix(result);
    if (!is_ours) return llama_kernel(params, result);
    multiply(params, result);
    return true;
}
