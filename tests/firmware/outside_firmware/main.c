/* Firmware that knows nothing of mote but two generated headers. The test writes cases.h. */
#include <string.h>

#include "cases.h"
#include "first.h"
#include "second.h"

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define ARENA_BYTES LARGER(FIRST_ARENA_BYTES, SECOND_ARENA_BYTES)
#define GUARD 0x5a

static uint8_t arena[ARENA_BYTES + 1] __attribute__((aligned(FIRST_ARENA_ALIGNMENT)));

int check(void) {
  static const int dims[FIRST_INPUT_0_RANK] = FIRST_INPUT_0_DIMS;
  if (dims[3] != 20 || FIRST_OUTPUT_1_SCALE != 1.0f / 256 || strcmp(SECOND_DEMO_INPUT_0_NAME, "image") != 0) return 1;
  memset(arena, GUARD, sizeof arena);
  for (int turn = 0; turn < 2; ++turn) {
    memcpy(first_input_0(arena), first_input, FIRST_INPUT_0_BYTES);
    if (first_run(arena) != 0 || memcmp(first_output_1(arena), first_output, FIRST_OUTPUT_1_BYTES) != 0) return 2;
    memcpy(second_other_input_0(arena), other_input, SECOND_OTHER_INPUT_0_BYTES);
    if (second_other_run(arena) != 0) return 3;
    if (memcmp(second_other_output_1(arena), other_output, SECOND_OTHER_OUTPUT_1_BYTES) != 0) return 4;
    memcpy(second_demo_input_0(arena), demo_input, SECOND_DEMO_INPUT_0_BYTES);
    if (second_demo_run(arena) != 0) return 5;
    if (memcmp(second_demo_output_0(arena), demo_output, SECOND_DEMO_OUTPUT_0_BYTES) != 0) return 6;
  }
  return arena[ARENA_BYTES] == GUARD ? 0 : 7;
}
