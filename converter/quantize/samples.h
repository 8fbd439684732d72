// Runs converted models on the user's samples.
#pragma once

#include "converter/convert.h"
#include "converter/host/session.h"

namespace mote::convert {

// Runs one sample and returns every output that is a tensor of numbers, quantised ports as float32. Other outputs
// come back as an empty float32 array. Throws, naming the sample, when it does not suit the model.
std::vector<Array> run_sample(Session& session, const Sample& sample);

// Refuses an empty list, and values that are not finite.
void check_samples(const std::vector<Sample>& samples);

// Measures models against the outputs of a reference.
class Yardstick {
 public:
  Yardstick(Bytes reference, const std::vector<Sample>& samples, const Options& options);

  // An entry for each float output, over `count` samples, evenly spaced. Shows progress when given a `stage`.
  std::vector<Report::Figure> errors(Bytes model, size_t count, const char* stage = nullptr) const;
  // Of one run of the reference.
  double multiply_adds() const { return multiply_adds_; }

 private:
  const std::vector<Sample>& samples_;
  const Options& options_;
  double multiply_adds_ = 0;
  // Their positions and names.
  std::vector<std::pair<size_t, std::string>> float_outputs_;
  // By sample, then by output.
  std::vector<std::vector<Array>> expected_;
};

double worst_of(const std::vector<Report::Figure>& figures);

inline void show_progress(const Options& options, const char* stage, size_t done, size_t total) {
  if (options.on_progress && stage != nullptr) options.on_progress(stage, done, total);
}

}  // namespace mote::convert
