/* Packs the first MiB of a file into frames at several levels, and restores it. */
#include <lz4frame.h>
#include <stdio.h>
#include <string.h>

static char plain[1 << 20], packed[1 << 21], restored[1 << 20];

static int round_trip(size_t size, int level, int linked) {
  LZ4F_preferences_t preferences = {.compressionLevel = level};
  preferences.frameInfo.blockMode = linked ? LZ4F_blockLinked : LZ4F_blockIndependent;
  preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  size_t packed_size = LZ4F_compressFrame(packed, sizeof packed, plain, size, &preferences), room = sizeof restored;
  LZ4F_decompressionContext_t context;
  if (LZ4F_isError(packed_size) || LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) return 0;
  size_t missing = LZ4F_decompress(context, restored, &room, packed, &packed_size, NULL);
  LZ4F_freeDecompressionContext(context);
  return !missing && room == size && !memcmp(plain, restored, size);
}

int main(int argc, char **argv) {
  static const int levels[] = {0, 0, 0, 0, 4, 0, 0, 0, 0, 9, 0};
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) return 2;
  size_t size = fread(plain, 1, sizeof plain, file);
  for (int turn = 0; turn < 44; turn++)
    if (!round_trip(size, levels[turn % 11], turn % 2)) return 1;
  return 0;
}
