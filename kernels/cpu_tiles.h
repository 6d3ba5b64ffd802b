// Moving a tile of a matrix between memory and a transposed copy. Follows cpu.h.
//
// Element (row, column) is at memory[column * stride + row] and at tile[row * pitch + column].
#ifndef MF_KERNELS_CPU_TILES_H
#define MF_KERNELS_CPU_TILES_H

// clang-format off
#if defined(__clang__) || __GNUC__ >= 12
#define MF_SHUFFLE(MASK, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define MF_SHUFFLE(MASK, a, b, ...) __builtin_shuffle(a, b, (MASK){__VA_ARGS__})
#endif

// Floats, for the sake of the instructions that this selects. No bit changes.
typedef mf_f32 mf_piece __attribute__((vector_size(16), aligned(1)));
typedef mf_f32 mf_pieces __attribute__((vector_size(32), aligned(1)));
typedef mf_i32 mf_pieces_mask __attribute__((vector_size(32)));

#if defined(__clang__) || __GNUC__ >= 12
#define MF_JOIN(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#else
#define MF_JOIN(a, b) ((mf_pieces){(a)[0], (a)[1], (a)[2], (a)[3], (b)[0], (b)[1], (b)[2], (b)[3]})
#endif

#define MF_LOW_PAIRS(a, b) MF_SHUFFLE(mf_pieces_mask, a, b, 0, 1, 8, 9, 4, 5, 12, 13)
#define MF_HIGH_PAIRS(a, b) MF_SHUFFLE(mf_pieces_mask, a, b, 2, 3, 10, 11, 6, 7, 14, 15)
#define MF_LOW_SINGLES(a, b) MF_SHUFFLE(mf_pieces_mask, a, b, 0, 8, 1, 9, 4, 12, 5, 13)
#define MF_HIGH_SINGLES(a, b) MF_SHUFFLE(mf_pieces_mask, a, b, 2, 10, 3, 11, 6, 14, 7, 15)
// clang-format on

// Transposes the square of `side` elements, 2 or 4, in each half of the vectors.
MF_FN void mf_turn_squares(mf_pieces *v, int side) {
  mf_pieces a = v[0], b = v[1];
  if (side == 4) {
    mf_pieces c = MF_HIGH_SINGLES(v[0], v[1]), d = MF_HIGH_SINGLES(v[2], v[3]);
    a = MF_LOW_SINGLES(v[0], v[1]), b = MF_LOW_SINGLES(v[2], v[3]);
    v[2] = MF_LOW_PAIRS(c, d), v[3] = MF_HIGH_PAIRS(c, d);
  }
  v[0] = MF_LOW_PAIRS(a, b), v[1] = MF_HIGH_PAIRS(a, b);
}

// Two squares, side by side in the tile. Steps are in bytes.
MF_FN void mf_move_squares(char *tile, mf_index pitch, char *first, mf_index stride, int side, int is_store) {
  char *second = first + side * stride;
  // Left to itself, gcc gives each of the twelve addresses a register to advance.
  __asm__("" : "+r"(tile), "+r"(first), "+r"(second));
  mf_pieces v[4];
  _Pragma("GCC unroll 4") for (int i = 0; i < side; i++) {
    mf_piece *left = (mf_piece *)(first + i * stride), *right = (mf_piece *)(second + i * stride);
    v[i] = is_store ? *(mf_pieces *)(tile + i * pitch) : MF_JOIN(*left, *right);
  }
  mf_turn_squares(v, side);
  _Pragma("GCC unroll 4") for (int i = 0; i < side; i++) {
    mf_piece *left = (mf_piece *)(first + i * stride), *right = (mf_piece *)(second + i * stride);
    if (is_store)
      *left = ((mf_piece *)&v[i])[0], *right = ((mf_piece *)&v[i])[1];
    else
      *(mf_pieces *)(tile + i * pitch) = v[i];
  }
}

enum { MF_NEARBY_BYTES = 512 };

// The processor follows only a few streams by itself, and each column is one.
MF_FN void mf_fetch_columns(const char *memory, mf_index stride, int count, mf_index bytes) {
  for (int column = 0; column < count; column++) mf_fetch((mf_u64)(memory + column * stride), bytes + 63);
}

// Columns that lie close together are fetched a tile ahead, so that the memory is never idle: the first half
// while the tile before is moved, and the second while it is worked on, a part for each row.
MF_FN int mf_is_fetched_ahead(const mf_track *track, mf_index stride) {
  return track->gap && stride > 0 && stride <= MF_NEARBY_BYTES;
}

MF_FN void mf_fetch_tile(const mf_track *track, mf_index stride, mf_index width, mf_index row,
                         mf_index rows) {
  if (!mf_is_fetched_ahead(track, stride)) return;
  const mf_index half = stride * width / 2, part = (mf_i32)half / (mf_i32)rows;
  mf_fetch(track->last + track->gap + half + row * part, part);
}

// The last squares overlap those before them, so nothing outside the tile is touched.
MF_FN void mf_move_tile(char *tile, mf_index pitch, const mf_track *track, mf_index stride, mf_index rows,
                        mf_index width, int size, int is_store) {
  enum { COLUMNS_AHEAD = 16 };
  const int side = 16 / size;
  char *const memory = (char *)track->last;
  pitch *= size, stride *= size;
  const mf_u64 next_tile = mf_is_fetched_ahead(track, stride) ? track->last + track->gap : 0;
  if (size < 4 || rows < side || width < 2 * side) {
    for (mf_index column = 0; column < width; column++) {
      for (mf_index row = 0; row < rows; row++) {
        char *inside = tile + row * pitch + column * size, *outside = memory + column * stride + row * size;
        __builtin_memcpy(is_store ? outside : inside, is_store ? inside : outside, size);
      }
    }
    return;
  }
  for (mf_index next = 0; next < width; next += 2 * side) {
    const mf_index column = mf_least(next, width - 2 * side);
    if (next_tile) mf_fetch(next_tile + next * stride / 2, side * stride);
    if (stride > MF_NEARBY_BYTES && next + COLUMNS_AHEAD < width)
      mf_fetch_columns(memory + (next + COLUMNS_AHEAD) * stride, stride, 2 * side, rows * size);
    char *inside = tile + column * size, *outside = memory + column * stride;
    for (mf_index row = 0; row < rows - side; row += side)
      mf_move_squares(inside + row * pitch, pitch, outside + row * size, stride, side, is_store);
    mf_move_squares(inside + (rows - side) * pitch, pitch, outside + (rows - side) * size, stride, side,
                    is_store);
  }
}

// clang-format off
#define MF_TILE_MOVE(NAME, SIZE, IS_STORE) \
  static __attribute__((noinline, unused)) void NAME(void *tile, mf_index pitch, const mf_track *track, \
                                                     mf_index stride, mf_index rows, mf_index width) { \
    mf_move_tile(tile, pitch, track, stride, rows, width, SIZE, IS_STORE); \
  }

MF_TILE_MOVE(mf_load_tile_1, 1, 0) MF_TILE_MOVE(mf_store_tile_1, 1, 1)
MF_TILE_MOVE(mf_load_tile_2, 2, 0) MF_TILE_MOVE(mf_store_tile_2, 2, 1)
MF_TILE_MOVE(mf_load_tile_4, 4, 0) MF_TILE_MOVE(mf_store_tile_4, 4, 1)
MF_TILE_MOVE(mf_load_tile_8, 8, 0) MF_TILE_MOVE(mf_store_tile_8, 8, 1)
// clang-format on

#endif
