#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::driver {

/// The result of tuning one function on one device. docs/tuning.md describes the stored form.
struct Record {
  /// `record_key` of the function.
  std::string key;
  std::string function;
  std::string device;
  std::string driver;
  std::string build_options;
  /// The winner as TIR, which later releases can compile whatever becomes of the tuner. Empty if the plain compile won.
  std::string tir;
  double plain_microseconds = 0;
  double tuned_microseconds = 0;
  /// False where the search was interrupted, so that `tune` takes the function up again.
  bool is_complete = true;
};

/// A hash of all that a function means. Its name, comments and layout do not count.
std::string record_key(ir::Function function);

/// A file of records, one per line. A later record overrides an earlier one.
class Records {
 public:
  /// Throws InputError for a file that is missing, or holds anything but records and the stumps of cut-off ones.
  static Records load(const std::filesystem::path& path);
  static Records parse(std::string_view text);

  void add(Record record) { records_.push_back(std::move(record)); }

  /// With an empty `device`, the record of any device. Throws InputError if there are several of those.
  const Record* find(const std::string& key, const std::string& device, const std::string& driver,
                     const std::string& build_options) const;

 private:
  std::vector<Record> records_;
};

/// Adds a line to the file in one write, so that several processes may share it and a kill spoils no other line.
void append_record(const std::filesystem::path& path, const Record& record);

/// The function that a record's TIR holds, under the name and at the place of `original`.
ir::Function tuned_function(const std::string& tir, const ir::Function& original);

}  // namespace tir2cl::driver
