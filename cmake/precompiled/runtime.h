#include <flatbuffers/flatbuffers.h>
