/* Compresses and restores the start of a file at several qualities: less of it at the slow ones. */
#include <brotli/decode.h>
#include <brotli/encode.h>
#include <stdio.h>
#include <string.h>

static uint8_t plain[1 << 20], packed[1 << 21], restored[1 << 20];

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) return 2;
  size_t whole = fread(plain, 1, sizeof plain, file);
  for (int turn = 0; turn < 24; turn++) {
    int quality = turn % 12;
    size_t size = quality < 10 ? whole : whole / 40, packed_size = sizeof packed, room = sizeof restored;
    if (!BrotliEncoderCompress(quality, 20, BROTLI_MODE_TEXT, size, plain, &packed_size, packed)) return 1;
    if (BrotliDecoderDecompress(packed_size, packed, &room, restored) != BROTLI_DECODER_RESULT_SUCCESS) return 1;
    if (room != size || memcmp(plain, restored, size)) return 1;
  }
  return 0;
}
