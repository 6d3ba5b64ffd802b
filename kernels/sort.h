// A merge sort of rows on a GPU; see src/core/order.h. Follows cuda.h, and a header that defines Bits, the
// unsigned type of an element's size, and Word, which holds a key or a position.
//
// A row is cut into runs, each of which is sorted and keeps only its first `kept` items. They lie side by
// side. The last launch, which leaves one run to a row, is given `positions` to write in place of items.
#ifndef MF_KERNELS_SORT_H
#define MF_KERNELS_SORT_H

enum { MF_PER_THREAD = 8, MF_TILE = MF_PER_THREAD * MF_THREADS };

// No two items of a row are equal, which makes any sort stable.
struct alignas(2 * sizeof(Word)) mf_item {
  Word key, position;
};

MF_FN bool mf_precedes(mf_item a, mf_item b) {
  return a.key < b.key || (a.key == b.key && a.position < b.position);
}
MF_FN mf_i64 mf_least(mf_i64 a, mf_i64 b) { return a < b ? a : b; }

// The items that the runs of `width` elements keep of the first `length` elements of a row.
MF_FN mf_i64 mf_items_in(mf_i64 length, mf_i64 width, mf_i64 kept) {
  return length / width * mf_least(width, kept) + mf_least(length % width, kept);
}

MF_FN void mf_write_item(mf_item *items, mf_i64 *positions, mf_i64 at, mf_item item) {
  if (positions)
    positions[at] = (mf_i64)item.position;
  else
    items[at] = item;
}

#ifdef MF_ENTRY_mf_sort_tiles
MF_FN Word mf_key(Word bits, Word sign, Word flip, Word last, Word infinity) {
  if (!infinity) return bits ^ sign ^ flip;
  Word magnitude = bits & (sign - 1);
  return magnitude > infinity ? last : (bits & sign ? sign - magnitude : sign + magnitude) ^ flip;
}

// Makes runs of 2^width_bits elements, a tile at most, by a bitonic network. Short rows share a tile.
extern "C" __global__ void __launch_bounds__(MF_THREADS)
    mf_sort_tiles(const Bits *__restrict__ values, mf_item *items, mf_i64 *positions, mf_i64 rows,
                  mf_i64 length, mf_i64 kept, int width_bits, mf_u64 sign, mf_u64 flip, mf_u64 last,
                  mf_u64 infinity) {
  __shared__ mf_item tile[MF_TILE];
  const int width = 1 << width_bits;
  const mf_i64 runs = (length + width - 1) >> width_bits;
  // Either a row has one run, or a tile does.
  const mf_i64 first_row = (mf_i64)blockIdx.x * (MF_TILE >> width_bits) / runs, run = blockIdx.x % runs;
  const mf_i64 start = run << width_bits, count = mf_least(length - start, width);
  for (int i = threadIdx.x; i < MF_TILE; i += MF_THREADS) {
    const mf_i64 row = first_row + (i >> width_bits), place = i & (width - 1);
    mf_item item = {~(Word)0, ~(Word)0};
    if (row < rows && place < count)
      item = {mf_key(values[row * length + start + place], sign, flip, last, infinity),
              (Word)(start + place)};
    tile[i] = item;
  }
  __syncthreads();

  // Each merge starts by comparing mirrored places, so that every comparison puts the lesser item first.
  for (int half = 1; half < width; half *= 2)
    for (int distance = half; distance > 0; distance /= 2) {
      for (int pair = threadIdx.x; pair < MF_TILE / 2; pair += MF_THREADS) {
        const int low = 2 * pair - (pair & (distance - 1)),
                  high = low ^ (distance == half ? 2 * half - 1 : distance);
        const mf_item a = tile[low], b = tile[high];
        if (mf_precedes(b, a)) tile[low] = b, tile[high] = a;
      }
      __syncthreads();
    }

  const mf_i64 row_items = mf_items_in(length, width, kept), offset = run * mf_least(width, kept);
  for (int i = threadIdx.x; i < MF_TILE; i += MF_THREADS) {
    const mf_i64 row = first_row + (i >> width_bits), place = i & (width - 1);
    if (row < rows && place < mf_least(count, kept))
      mf_write_item(items, positions, row * row_items + offset + place, tile[i]);
  }
}
#endif

#ifdef MF_ENTRY_mf_merge_runs
// How many of the first `taken` items of the merge of a and b come from a.
template <typename Count>
MF_FN Count mf_merge_path(const mf_item *a, Count a_count, const mf_item *b, Count b_count, Count taken) {
  Count low = taken > b_count ? taken - b_count : 0, high = taken < a_count ? taken : a_count;
  while (low < high) {
    const Count middle = (low + high) / 2;
    if (mf_precedes(a[middle], b[taken - 1 - middle]))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Merges pairs of runs of `width` elements. A block writes one tile of one merged run.
extern "C" __global__ void __launch_bounds__(MF_THREADS)
    mf_merge_runs(const mf_item *__restrict__ source, mf_item *items, mf_i64 *positions, mf_i64 length,
                  mf_i64 kept, mf_i64 width) {
  __shared__ mf_item tile[MF_TILE];
  __shared__ mf_i64 bounds[2];
  const mf_i64 pairs = (length + 2 * width - 1) / (2 * width);
  const mf_i64 tiles = (mf_least(2 * width, kept) + MF_TILE - 1) / MF_TILE;
  const mf_i64 row = blockIdx.x / tiles / pairs, start = blockIdx.x / tiles % pairs * 2 * width;
  const mf_i64 a_count = mf_least(mf_least(length - start, width), kept);
  const mf_i64 b_count = length - start > width ? mf_least(mf_least(length - start - width, width), kept) : 0;
  const mf_i64 first = blockIdx.x % tiles * MF_TILE;
  const mf_i64 end = mf_least(mf_least(a_count + b_count, kept), first + MF_TILE);
  if (first >= end) return;
  const mf_item *a = source + row * mf_items_in(length, width, kept) + mf_items_in(start, width, kept);
  const mf_item *b = a + a_count;
  if (threadIdx.x < 2) bounds[threadIdx.x] = mf_merge_path(a, a_count, b, b_count, threadIdx.x ? end : first);
  __syncthreads();

  const int count = (int)(end - first), from_a = (int)(bounds[1] - bounds[0]);
  for (int i = threadIdx.x; i < count; i += MF_THREADS)
    tile[i] = i < from_a ? a[bounds[0] + i] : b[first - bounds[0] + i - from_a];
  __syncthreads();

  const int own = (int)mf_least(threadIdx.x * MF_PER_THREAD, count);
  int left = mf_merge_path(tile, from_a, tile + from_a, count - from_a, own), right = from_a + own - left;
  mf_item merged[MF_PER_THREAD];
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++) {
    if (own + i >= count) continue;
    const bool takes_left = right == count || (left < from_a && mf_precedes(tile[left], tile[right]));
    merged[i] = tile[takes_left ? left++ : right++];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++)
    if (own + i < count) tile[own + i] = merged[i];
  __syncthreads();

  const mf_i64 target =
      row * mf_items_in(length, 2 * width, kept) + mf_items_in(start, 2 * width, kept) + first;
  for (int i = threadIdx.x; i < count; i += MF_THREADS) mf_write_item(items, positions, target + i, tile[i]);
}
#endif

#endif
