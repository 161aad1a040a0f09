// Files of tuning records.
#include "driver/records.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz(std::string_view bytes) {
  const driver::Records records = driver::Records::parse(bytes);
  if (const driver::Record* record = records.find({}, {})) driver::tuned_function(record->tir, {});
}
