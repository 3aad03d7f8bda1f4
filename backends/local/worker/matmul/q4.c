/* Multiplies llama.cpp's repacked Q4_0 and Q4_K weights by a batch of tokens, with AVX2.
 *
 * The two functions at the end take the place of llama.cpp's own of the same names; __init__.py
 * says how. They are about twice as fast, for one reason. llama.cpp widens each pair of products to
 * 32 bits at once. Here the weights stay unsigned, from 0 to 15, so `maddubs` multiplies them
 * directly and half a block's products add up in 16 bits: 16 * 15 * 127 = 30,480. The weights'
 * offset is subtracted afterwards, using sum((w - offset) * x) = sum(w * x) - offset * sum(x).
 *
 * A "column" is one output of the layer, and a "token" is one row of the batch. A register of sums
 * has a lane for each of 8 columns. The kernels are batch-invariant: a token's sums never depend on
 * the other tokens in the batch. For Q4_0 they also equal llama.cpp's to the bit.
 */

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    COLUMNS = 8,     /* columns that are interleaved in a group of weights */
    TOKENS = 4,      /* tokens that are interleaved in a group of activations */
    BLOCK = 32,      /* weights that share a scale */
    BLOCKS = 8,      /* blocks in a superblock of Q4_K */
    TILE = 16,       /* tokens that are multiplied with a block of weights once it is unpacked */
    PREFETCH = 2048, /* how many bytes ahead the weights are prefetched */
};

/* These structs mirror ggml/src/ggml-cpu/repack.h. In each `quants`, the columns or the tokens are
 * interleaved, 8 bytes at a time. Scales of 16 bits are half-precision floats. */
typedef struct {
    uint16_t scales[COLUMNS];
    uint8_t quants[COLUMNS * BLOCK / 2];
} Q4_0Group;

typedef struct {
    uint16_t scales[TOKENS];
    int8_t quants[TOKENS * BLOCK];
} Q8_0Group;

typedef struct {
    uint16_t scale_units[COLUMNS];
    uint16_t offset_units[COLUMNS];
    uint8_t scales_and_offsets[BLOCKS][12];
    uint8_t quants[BLOCKS / 2][COLUMNS * BLOCK];
} Q4_KGroup;

typedef struct {
    float scales[TOKENS];
    int8_t quants[BLOCKS][TOKENS * BLOCK];
    int16_t unused_sums[TOKENS * BLOCKS * 2];
} Q8_KGroup;

/* One block of 8 columns, with a byte for each weight. `left[i]` has weights 8i to 8i + 7 of
 * columns 0 to 3, and `right[i]` those of columns 4 to 7. */
typedef struct {
    __m256i left[BLOCK / 8];
    __m256i right[BLOCK / 8];
} Weights;

/* Converts between the natural order of the columns and the order that `dot` leaves them in, which
 * is 0 1 4 5 2 3 6 7. The permutation is its own inverse. */
INLINE __m256i swap_lanes(__m256i values) { return _mm256_permute4x64_epi64(values, 0xD8); }

/* Loads a half-precision scale for each column, as floats in the lane order of `dot`. */
INLINE __m256 load_halves(const uint16_t *halves) {
    return (__m256) swap_lanes((__m256i) _mm256_cvtph_ps(_mm_loadu_si128((const void *) halves)));
}

INLINE __m256i load_weights(const uint8_t *quants) {
    _mm_prefetch(quants + PREFETCH, _MM_HINT_T0);
    return _mm256_loadu_si256((const void *) quants);
}

/* Extracts the low nibble of every byte if `shift` is 0, and the high nibble if it is 4. */
INLINE __m256i nibbles(__m256i bytes, int shift) {
    return _mm256_and_si256(_mm256_srli_epi16(bytes, shift), _mm256_set1_epi8(15));
}

/* Returns each column's dot product with one token's block, multiplied by that column's factor.
 * `factors` has it in both 16-bit halves of the lane. `quants` is where the token's bytes begin. */
INLINE __m256i dot(const Weights *weights, const int8_t *quants, __m256i factors) {
    __m256i left = _mm256_setzero_si256();
    __m256i right = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (int turn = 0; turn < BLOCK / 8; turn++) {
        int64_t bytes;
        memcpy(&bytes, quants + turn * TOKENS * 8, 8);
        __m256i activations = _mm256_set1_epi64x(bytes);
        left = _mm256_add_epi16(left, _mm256_maddubs_epi16(weights->left[turn], activations));
        right = _mm256_add_epi16(right, _mm256_maddubs_epi16(weights->right[turn], activations));
    }
    /* Each column has two lanes so far. They are added up into one. */
    __m256i even_lanes = (__m256i) _mm256_shuffle_ps((__m256) left, (__m256) right, 0x88);
    __m256i odd_lanes = (__m256i) _mm256_shuffle_ps((__m256) left, (__m256) right, 0xDD);
    return _mm256_madd_epi16(_mm256_add_epi16(even_lanes, odd_lanes), factors);
}

/* Returns the sum of one token's block of activations. `quants` is where its bytes begin. */
INLINE int32_t sum_of_block(const int8_t *quants) {
    /* `sad` adds up unsigned bytes, so each is first raised by 128. */
    __m128i sum = _mm_setzero_si128();
    for (int turn = 0; turn < BLOCK / 8; turn++) {
        __m128i bytes = _mm_loadl_epi64((const void *) (quants + turn * TOKENS * 8));
        __m128i raised = _mm_xor_si128(bytes, _mm_set1_epi8((char) 128));
        sum = _mm_add_epi32(sum, _mm_sad_epu8(raised, _mm_setzero_si128()));
    }
    return _mm_cvtsi128_si32(sum) - 128 * BLOCK;
}

/* Writes 8 columns of each token's output. `stride` is the distance from one token to the next. */
INLINE void store_totals(const __m256 *totals, int tokens, float *output, size_t stride) {
    for (int token = 0; token < tokens; token++) {
        _mm256_storeu_ps(output + token * stride, (__m256) swap_lanes((__m256i) totals[token]));
    }
}

/* ---- Q4_0: a weight is scale * (nibble - 8) ---- */

/* Unpacks one block of 8 columns. Low nibbles are its first half, and high nibbles the second. */
INLINE Weights unpack_q4_0(const Q4_0Group *group) {
    __m256i top_bits = _mm256_set1_epi8((char) 0x88); /* repacking flipped them to make a sign */
    Weights weights;
#pragma GCC unroll 2
    for (int turn = 0; turn < 2; turn++) {
        const uint8_t *quants = group->quants + turn * COLUMNS * 8;
        __m256i left = _mm256_xor_si256(load_weights(quants), top_bits);
        __m256i right = _mm256_xor_si256(load_weights(quants + 32), top_bits);
        weights.left[turn] = nibbles(left, 0);
        weights.right[turn] = nibbles(right, 0);
        weights.left[turn + 2] = nibbles(left, 4);
        weights.right[turn + 2] = nibbles(right, 4);
    }
    return weights;
}

/* Multiplies all the columns by one tile, which is up to TILE tokens. */
static void multiply_q4_0_tile(int blocks, const Q4_0Group *group, int columns,
                               const Q8_0Group *inputs, int tokens, float *output, size_t stride) {
    /* These depend only on the tokens, so they are worked out once for all the columns. */
    float token_scales[blocks][tokens];
    int32_t offsets[blocks][tokens];
    for (int token = 0; token < tokens; token++) {
        for (int block = 0; block < blocks; block++) {
            const Q8_0Group *input = &inputs[token / TOKENS * blocks + block];
            token_scales[block][token] = _cvtsh_ss(input->scales[token % TOKENS]);
            offsets[block][token] = 8 * sum_of_block(input->quants + token % TOKENS * 8);
        }
    }

    for (int column = 0; column < columns; column += COLUMNS) {
        __m256 totals[TILE] = {0};
        for (int block = 0; block < blocks; block++, group++) {
            Weights weights = unpack_q4_0(group);
            __m256 weight_scales = load_halves(group->scales);
            for (int first = 0; first < tokens; first += TOKENS) {
                const int8_t *quants = inputs[first / TOKENS * blocks + block].quants;
#pragma GCC unroll 4
                for (int member = 0; member < TOKENS; member++) {
                    int token = first + member;
                    __m256i sums = dot(&weights, quants + member * 8, _mm256_set1_epi16(1));
                    sums = _mm256_sub_epi32(sums, _mm256_set1_epi32(offsets[block][token]));
                    /* This rounds twice, as llama.cpp does and in the same order. */
                    __m256 scales = weight_scales * token_scales[block][token];
                    totals[token] =
                        _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums), scales, totals[token]);
                }
            }
        }
        store_totals(totals, tokens, output + column, stride);
    }
}

/* ---- Q4_K: a weight is scale_unit * scale * nibble - offset_unit * offset ---- */

/* Unpacks one block of 8 columns. Two blocks share their bytes: the even one has the low nibbles,
 * and the odd one the high. */
INLINE Weights unpack_q4_K(const Q4_KGroup *group, int block) {
    Weights weights;
#pragma GCC unroll 4
    for (int turn = 0; turn < BLOCK / 8; turn++) {
        const uint8_t *quants = group->quants[block / 2] + turn * COLUMNS * 8;
        weights.left[turn] = nibbles(load_weights(quants), block % 2 * 4);
        weights.right[turn] = nibbles(load_weights(quants + 32), block % 2 * 4);
    }
    return weights;
}

/* Unpacks a 6-bit scale or offset for each column. The first four are the low 6 bits of the bytes
 * of `packed`. The last four take their low 4 bits from the bytes of `low_nibbles`, and their top 2
 * bits from what is left of each byte of `packed`. */
INLINE __m256i six_bit_numbers(uint32_t packed, uint32_t low_nibbles) {
    uint64_t first = packed & 0x3F3F3F3F;
    uint64_t last = (low_nibbles & 0x0F0F0F0F) | (packed >> 2 & 0x30303030);
    return swap_lanes(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t) (first | last << 32))));
}

/* Packs two 16-bit numbers into each 32-bit lane, which is the form that `madd` takes. */
INLINE __m256i pair_up(__m256i low_halves, __m256i high_halves) {
    return _mm256_or_si256(low_halves, _mm256_slli_epi32(high_halves, 16));
}

/* Adds one superblock to `totals`. `inputs` points to that superblock in the first group of
 * tokens, and the later groups follow at intervals of `superblocks`. */
INLINE void add_q4_K_superblock(const Q4_KGroup *group, const Q8_KGroup *inputs, int superblocks,
                                int tokens, int16_t block_sums[][BLOCKS], __m256 *totals) {
    /* First add up scale * nibble * activation over the blocks, in integers. */
    __m256i sums[TILE];
    __m256i offsets[BLOCKS];
    for (int token = 0; token < tokens; token++) sums[token] = _mm256_setzero_si256();
#pragma GCC unroll 2
    for (int block = 0; block < BLOCKS; block++) {
        uint32_t packed[3];
        memcpy(packed, group->scales_and_offsets[block], sizeof packed);
        __m256i scales = six_bit_numbers(packed[0], packed[2]);
        scales = pair_up(scales, scales);
        offsets[block] = six_bit_numbers(packed[1], packed[2] >> 4);
        Weights weights = unpack_q4_K(group, block);
        for (int first = 0; first < tokens; first += TOKENS) {
            const int8_t *quants = inputs[first / TOKENS * superblocks].quants[block];
#pragma GCC unroll 4
            for (int member = 0; member < TOKENS; member++) {
                __m256i *sum = &sums[first + member];
                *sum = _mm256_add_epi32(*sum, dot(&weights, quants + member * 8, scales));
            }
        }
    }

    /* Then subtract offset * sum(activations), and apply the floating-point scales. */
    __m256 scale_units = load_halves(group->scale_units);
    __m256 offset_units = load_halves(group->offset_units);
    for (int token = 0; token < tokens; token++) {
        __m256i excess = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (int block = 0; block < BLOCKS; block += 2) {
            int32_t two_sums;
            memcpy(&two_sums, &block_sums[token][block], 4);
            __m256i two_offsets = pair_up(offsets[block], offsets[block + 1]);
            excess = _mm256_add_epi32(excess,
                                      _mm256_madd_epi16(two_offsets, _mm256_set1_epi32(two_sums)));
        }
        __m256 unscaled = _mm256_fmsub_ps(_mm256_cvtepi32_ps(sums[token]), scale_units,
                                          _mm256_cvtepi32_ps(excess) * offset_units);
        float token_scale = inputs[token / TOKENS * superblocks].scales[token % TOKENS];
        totals[token] = _mm256_fmadd_ps(unscaled, _mm256_set1_ps(token_scale), totals[token]);
    }
}

/* Multiplies all the columns by one tile, which is up to TILE tokens. */
static void multiply_q4_K_tile(int superblocks, const Q4_KGroup *group, int columns,
                               const Q8_KGroup *inputs, int tokens, float *output, size_t stride) {
    int16_t block_sums[superblocks][tokens][BLOCKS];
    for (int token = 0; token < tokens; token++) {
        for (int superblock = 0; superblock < superblocks; superblock++) {
            const Q8_KGroup *input = &inputs[token / TOKENS * superblocks + superblock];
            for (int block = 0; block < BLOCKS; block++) {
                block_sums[superblock][token][block] =
                    (int16_t) sum_of_block(input->quants[block] + token % TOKENS * 8);
            }
        }
    }

    for (int column = 0; column < columns; column += COLUMNS) {
        __m256 totals[TILE] = {0};
        for (int superblock = 0; superblock < superblocks; superblock++, group++) {
            add_q4_K_superblock(group, inputs + superblock, superblocks, tokens,
                                block_sums[superblock], totals);
        }
        store_totals(totals, tokens, output + column, stride);
    }
}

/* ---- The functions that llama.cpp calls ----
 *
 * `width` is the number of activations in a token, and `tokens` is a multiple of 4. */

void ggml_gemm_q4_0_8x8_q8_0(int width, float *output, size_t stride, const Q4_0Group *weights,
                             const Q8_0Group *inputs, int tokens, int columns) {
    int blocks = width / BLOCK;
    for (int first = 0; first < tokens; first += TILE) {
        int tile = tokens - first < TILE ? tokens - first : TILE;
        multiply_q4_0_tile(blocks, weights, columns, inputs + first / TOKENS * blocks, tile,
                           output + first * stride, stride);
    }
}

void ggml_gemm_q4_K_8x8_q8_K(int width, float *output, size_t stride, const Q4_KGroup *weights,
                             const Q8_KGroup *inputs, int tokens, int columns) {
    int superblocks = width / (BLOCKS * BLOCK);
    for (int first = 0; first < tokens; first += TILE) {
        int tile = tokens - first < TILE ? tokens - first : TILE;
        multiply_q4_K_tile(superblocks, weights, columns, inputs + first / TOKENS * superblocks,
                           tile, output + first * stride, stride);
    }
}
