/* Classifies one image with the demo model, using no heap.

   usage: classify MODEL.mote IMAGE

   IMAGE ends with the input's float32 values, as examples/model/sample.npy does. */
#include <mote/mote.h>
#include <stdio.h>
#include <stdlib.h>

static _Alignas(16) uint8_t file[256 * 1024];
/* `mote inspect` says how much a model needs. */
static _Alignas(16) uint8_t arena[256 * 1024];
static mote_error error;

static void require(bool holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "classify: %s\n", otherwise);
  exit(1);
}

static void check(mote_status status) {
  require(status != MOTE_NEED_MEMORY, "the arena is too small");
  require(status == MOTE_OK, error.message);
}

static mote_model* load_model(const char* path) {
  FILE* stream = fopen(path, "rb");
  require(stream != NULL, "cannot open the model");
  const size_t size = fread(file, 1, sizeof file, stream);
  require(feof(stream), "the model is too large");
  fclose(stream);

  mote_model* model;
  check(mote_load(file, size, NULL, arena, sizeof arena, &model, &error));
  return model;
}

static void set_image(mote_model* model, const char* path) {
  mote_port port;
  mote_tensor input;
  require(mote_input_port(model, 0, &port) && port.type == MOTE_FLOAT32, "the model takes no float32 input");
  check(mote_set_input(model, 0, 0, port.rank, port.dims, &input, &error));

  FILE* stream = fopen(path, "rb");
  require(stream != NULL, "cannot open the image");
  require(fseek(stream, -(long)input.bytes, SEEK_END) == 0 && fread(input.data, 1, input.bytes, stream) == input.bytes,
          "the image is too short");
  fclose(stream);
}

int main(int argc, char** argv) {
  require(argc == 3, "give it MODEL.mote and IMAGE");
  mote_model* model = load_model(argv[1]);
  set_image(model, argv[2]);
  check(mote_run(model, &error));

  mote_tensor output;
  require(mote_get_output(model, 0, 0, &output) && output.type == MOTE_FLOAT32 && output.bytes != 0,
          "the model gives no float32 output");
  const float* scores = output.data;
  size_t best = 0;
  for (size_t i = 1; i < output.bytes / sizeof(float); ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %zu, with the score %.3f\n", best, scores[best]);
  return 0;
}
