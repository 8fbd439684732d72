/* Listens for "yes", "stop" and "left" in 16 kHz audio. */
#ifndef SPOTTER_H_
#define SPOTTER_H_

#include <stdint.h>

enum { kHopSamples = 320 };

/* Forgets all that was heard. Call it first. */
void spotter_reset(void);

/* Takes the next 20 ms. Gives a keyword once, soon after it is spoken, and otherwise NULL. */
const char* spotter_hear(const int16_t hop[kHopSamples]);

#endif /* SPOTTER_H_ */
