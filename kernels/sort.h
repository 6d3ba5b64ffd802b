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

// Threads that each take MF_PER_THREAD neighbours would meet in a few banks of shared memory, but for a gap
// after each row of the banks.
enum { MF_BANK_ROW = 128 / sizeof(mf_item), MF_PADDED_TILE = MF_TILE + MF_TILE / MF_BANK_ROW };
MF_FN unsigned mf_padded(unsigned i) { return i + i / MF_BANK_ROW; }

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

MF_FN void mf_order(mf_item &low, mf_item &high) {
  const mf_item a = low, b = high;
  if (mf_precedes(b, a)) low = b, high = a;
}

// The stages that stay within one thread's items, in its registers: whole merges up to runs of `width`, or
// else the end of a longer merge.
template <bool ARE_WHOLE> MF_FN void mf_order_own(mf_item *tile, int width) {
  mf_item own[MF_PER_THREAD], *first = tile + mf_padded(threadIdx.x * MF_PER_THREAD);
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++) own[i] = first[i];
#pragma unroll
  for (int half = ARE_WHOLE ? 1 : MF_PER_THREAD / 2; half < MF_PER_THREAD; half *= 2)
#pragma unroll
    for (int distance = MF_PER_THREAD / 2; distance > 0; distance /= 2)
#pragma unroll
      for (int low = 0; low < MF_PER_THREAD; low++)
        if (distance <= half && !(low & distance) && half < width)
          mf_order(own[low], own[low ^ (ARE_WHOLE && distance == half ? 2 * half - 1 : distance)]);
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++) first[i] = own[i];
  __syncthreads();
}

// Makes runs of 2^width_bits elements, a tile at most, by a bitonic network. Short rows share a tile.
extern "C" __global__ void __launch_bounds__(MF_THREADS)
    mf_sort_tiles(const Bits *__restrict__ values, mf_item *items, mf_i64 *positions, mf_i64 rows,
                  mf_i64 length, mf_i64 kept, int width_bits, mf_u64 sign, mf_u64 flip, mf_u64 last,
                  mf_u64 infinity) {
  __shared__ mf_item tile[MF_PADDED_TILE];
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
    tile[mf_padded(i)] = item;
  }
  __syncthreads();

  // Each merge starts by comparing mirrored places, so that every comparison puts the lesser item first.
  mf_order_own<true>(tile, width);
  for (int half = MF_PER_THREAD; half < width; half *= 2) {
    for (int distance = half; distance >= MF_PER_THREAD; distance /= 2) {
      for (int pair = threadIdx.x; pair < MF_TILE / 2; pair += MF_THREADS) {
        const int low = 2 * pair - (pair & (distance - 1)),
                  high = low ^ (distance == half ? 2 * half - 1 : distance);
        mf_order(tile[mf_padded(low)], tile[mf_padded(high)]);
      }
      __syncthreads();
    }
    mf_order_own<false>(tile, width);
  }

  const mf_i64 row_items = mf_items_in(length, width, kept), offset = run * mf_least(width, kept);
  for (int i = threadIdx.x; i < MF_TILE; i += MF_THREADS) {
    const mf_i64 row = first_row + (i >> width_bits), place = i & (width - 1);
    if (row < rows && place < mf_least(count, kept))
      mf_write_item(items, positions, row * row_items + offset + place, tile[mf_padded(i)]);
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
  __shared__ mf_item tile[MF_PADDED_TILE];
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
  const mf_item *from_left = a + bounds[0], *from_right = b + (first - bounds[0] - from_a);
  mf_item merged[MF_PER_THREAD];
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++) {
    const int place = (int)mf_least(i * MF_THREADS + threadIdx.x, count - 1);
    merged[i] = (place < from_a ? from_left : from_right)[place];
  }
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++) tile[i * MF_THREADS + threadIdx.x] = merged[i];
  __syncthreads();

  const int own = (int)mf_least(threadIdx.x * MF_PER_THREAD, count);
  int left = mf_merge_path(tile, from_a, tile + from_a, count - from_a, own), right = from_a + own - left;
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++) {
    if (own + i >= count) continue;
    const bool takes_left = right == count || (left < from_a && mf_precedes(tile[left], tile[right]));
    merged[i] = tile[takes_left ? left++ : right++];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < MF_PER_THREAD; i++)
    if (own + i < count) tile[mf_padded(own + i)] = merged[i];
  __syncthreads();

  const mf_i64 target =
      row * mf_items_in(length, 2 * width, kept) + mf_items_in(start, 2 * width, kept) + first;
  for (int i = threadIdx.x; i < count; i += MF_THREADS)
    mf_write_item(items, positions, target + i, tile[mf_padded(i)]);
}
#endif

#endif
