/* Firmware with the C API and no model. The test has QEMU put a .mote file, an input and an output in memory. */
#include <mote/mote.h>
#include <string.h>

struct file {
  uint32_t bytes;
  uint8_t contents[] __attribute__((aligned(16)));
};
#define FILE_AT(address) ((const struct file*)(address))

static uint8_t arena[256 * 1024] __attribute__((aligned(16)));

int check(void) {
  const struct file *file = FILE_AT(0x20200000), *given = FILE_AT(0x20300000), *expected = FILE_AT(0x20380000);
  mote_model* model;
  mote_error error;
  mote_port port;
  mote_tensor input, output;
  if (mote_load(file->contents, file->bytes, NULL, arena, sizeof arena, &model, &error) != MOTE_OK) return 1;
  if (!mote_input_port(model, 0, &port)) return 2;
  if (mote_set_input(model, 0, 0, port.rank, port.dims, &input, &error) != MOTE_OK) return 3;
  memcpy(input.data, given->contents, input.bytes);
  if (mote_run(model, &error) != MOTE_OK || !mote_get_output(model, 0, 0, &output)) return 4;
  return output.bytes == expected->bytes && memcmp(output.data, expected->contents, output.bytes) == 0 ? 0 : 5;
}
