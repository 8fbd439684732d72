/* Stands in for a microphone: reads raw 16-bit samples from standard input. */
#include <stdio.h>

#include "spotter.h"

int main(void) {
  int16_t hop[kHopSamples];
  spotter_reset();
  for (long hops = 1; fread(hop, sizeof hop, 1, stdin) == 1; ++hops) {
    const char* word = spotter_hear(hop);
    if (word != NULL) printf("%s at %ld ms\n", word, hops * 20);
  }
  return 0;
}
