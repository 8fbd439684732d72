#include "spotter.h"

#include "keywords.h"

/* A keyword must be likely for this many hops in a row. */
enum { kSureHops = 10 };
static const float kLikely = 0.9F;
/* The first class is anything else. */
static const char* const kWords[KEYWORDS_OUTPUT_0_COUNT] = {NULL, "yes", "stop", "left"};

#if KEYWORDS_INPUT_0_COUNT != 320
#error "write the library with --stream audio:1=320"
#endif

static uint8_t arena[KEYWORDS_ARENA_BYTES] __attribute__((aligned(KEYWORDS_ARENA_ALIGNMENT)));
static int likely_hops[KEYWORDS_OUTPUT_0_COUNT];

void spotter_reset(void) {
  keywords_reset(arena);
  for (int word = 0; word < KEYWORDS_OUTPUT_0_COUNT; ++word) likely_hops[word] = 0;
}

const char* spotter_hear(const int16_t hop[kHopSamples]) {
  float* audio = keywords_input_0(arena);
  for (int i = 0; i < kHopSamples; ++i) audio[i] = (float)hop[i] / 32768;
  if (keywords_run(arena) != 0) return NULL;

  const float* probabilities = keywords_output_0(arena);
  for (int word = 1; word < KEYWORDS_OUTPUT_0_COUNT; ++word) {
    likely_hops[word] = probabilities[word] > kLikely ? likely_hops[word] + 1 : 0;
    if (likely_hops[word] == kSureHops) {
      /* Or the word would be heard for as long as it stays in the window. */
      spotter_reset();
      return kWords[word];
    }
  }
  return NULL;
}
