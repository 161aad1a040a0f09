// Files of tuning records.
#include "tests/fuzz/fuzzing.h"
#include "tune/records.h"

void tir2cl::fuzz::records(std::string_view bytes) {
  const tune::Records records = tune::Records::parse(bytes);
  if (const tune::Record* record = records.find({}, {})) tune::tuned_function(record->tir, {});
}
