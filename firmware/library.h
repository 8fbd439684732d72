// A folder that other firmware can build against, with CMake, Arduino, PlatformIO, ESP-IDF or Zephyr.
#pragma once

#include <map>

#include "firmware/library_interface.h"
#include "firmware/processor.h"

namespace mote::firmware {

// Whether some Arduino core for this processor has the softfp ABI.
bool is_softfp_in_arduino(const Processor& processor);

// The contents of each file, by its path in the folder. `name` is a C identifier. The processors differ only in their
// float ABI; builds that cannot choose among their archives take the first.
std::map<std::string, std::string> make_library(const std::string& name, const std::vector<LibraryModel>& models,
                                                const std::vector<Processor>& processors);

}  // namespace mote::firmware
