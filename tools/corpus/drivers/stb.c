/* Writes a generated picture as PNG, JPEG and TGA, and reads each back. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { SIDE = 512 };
static unsigned char pixels[SIDE * SIDE * 3], file[1 << 21];
static int size;

static void append(void *context, void *bytes, int count) {
  memcpy(file + size, bytes, count);
  size += count;
}

static int reads_back(int channels) {
  int width, height, stored;
  unsigned char *read = stbi_load_from_memory(file, size, &width, &height, &stored, channels);
  int good = read && width == SIDE && height == SIDE;
  stbi_image_free(read);
  size = 0;
  return good;
}

int main(void) {
  for (int turn = 0; turn < 4; turn++) {
    for (unsigned i = 0; i < sizeof pixels; i++) {
      unsigned x = i / 3 % SIDE, y = i / 3 / SIDE, grain = i * 2654435761u >> 29;
      pixels[i] = (x / 32 + y / 32) % 3 ? (x * x + y * y * (i % 3)) >> (7 + turn) : x / 2 + grain;
    }
    if (!stbi_write_png_to_func(append, NULL, SIDE, SIDE, 3, pixels, 0) || !reads_back(4)) return 1;
    if (!stbi_write_tga_to_func(append, NULL, SIDE, SIDE, 3, pixels) || !reads_back(1)) return 1;
    for (int quality = 55; quality < 100; quality += 20)
      if (!stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, 3, pixels, quality) || !reads_back(3)) return 1;
  }
  return 0;
}
