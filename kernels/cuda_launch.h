// What the host works out for one launch of a fused kernel. The host includes this too. Follows base.h.
#ifndef MF_KERNELS_CUDA_LAUNCH_H
#define MF_KERNELS_CUDA_LAUNCH_H

// Where the positions of one thread lie.
typedef enum mf_arrangement {
  MF_STRIPED, // apart, so that each access of a warp covers neighbouring elements; this suits any size
  MF_PACKED,  // in runs that each move in one aligned access
  MF_STACKED, // above one another, so that a stencil finds the rows that they share in the first-level cache
  MF_TILED,   // striped over a tile of two axes
  MF_CROSSED  // for some accesses only: along a tile's other axis, or on through a block's short rows
} mf_arrangement;

// n / size is (n + the high half of n * multiplier) >> shift, for any index n that is not negative.
typedef struct mf_divisor {
  mf_u64 multiplier;
  mf_i64 size;
  int shift, unused;
} mf_divisor;

// A tile's sides are powers of two; x is along the vector axis. In shared memory, (x, y) is at
// x * x_pitch + y * y_pitch.
typedef struct mf_tiling {
  int x_bits, y_bits, x_pitch, y_pitch;
} mf_tiling;

typedef struct mf_fused_launch {
  mf_i64 rows, steps; // the products of the kept extents, and of the reduced ones
  mf_i64 threads;     // of an elementwise kernel: those with work
  mf_i64 packed;      // the blocks of an elementwise kernel, or the turns of a reduction, that are packed
  mf_i64 span;        // the turns of a block
  mf_i64 held;        // the turns whose values stay in shared memory between sweeps
  int arrangement;    // of what is not packed
  int lane_bits;      // 2^lane_bits threads share each result of a reduction
  int chunks;         // above 1, blocks along y write partial results, which a finishing launch combines
  int is_finishing;
  mf_tiling tile;
} mf_fused_launch;

#endif
