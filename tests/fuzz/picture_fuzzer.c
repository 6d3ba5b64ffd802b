/* An input is a JPEG file if it starts as one, and else a PNG file. */
#include "files.h"

enum { SIGNATURE_BYTES = 8, WORD_BYTES = 4, FRAME_BYTES = 3 * WORD_BYTES };

static uint32_t crc32_of(const uint8_t *data, size_t size) {
  uint32_t crc = UINT32_MAX;
  for (size_t i = 0; i < size; i++) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

/* Otherwise libpng would refuse nearly every mutation for its checksum. */
static void mend_checksums(uint8_t *png, size_t size) {
  for (size_t at = SIGNATURE_BYTES; at + FRAME_BYTES <= size;) {
    size_t length = 0;
    for (int i = 0; i < WORD_BYTES; i++) length = length << 8 | png[at + i];
    if (length > size - at - FRAME_BYTES) return;
    uint32_t crc = crc32_of(png + at + WORD_BYTES, WORD_BYTES + length);
    at += FRAME_BYTES + length;
    for (int i = 0; i < WORD_BYTES; i++) png[at - 1 - i] = (uint8_t)(crc >> 8 * i);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bool is_jpeg = size > 0 && data[0] == 0xff;
  uint8_t *copy = malloc(size + 1);
  REQUIRE(copy);
  memcpy(copy, data, size);
  if (!is_jpeg) mend_checksums(copy, size);
  mf_file *file = fuzz_open(is_jpeg ? ".jpg" : ".png", copy, size);
  mf_tensor *x = file ? mf_file_read(fuzz_context(), file, 0, MF_DEFAULT_DTYPE, &fuzz_error) : NULL;
  if (file && !x) fuzz_check_refusal();
  REQUIRE(!x || (mf_tensor_ndim(x) == 3 && mf_tensor_dtype(x) == MF_U8));
  if (x && mf_tensor_numel(x) <= 1 << 12) fuzz_round_trip(".png", NULL, x);
  mf_tensor_release(x);
  mf_file_close(file);
  free(copy);
  return fuzz_finish();
}
