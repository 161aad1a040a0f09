#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::tune {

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
  /// False where more time might find more.
  bool is_complete = true;
  /// The exact test accepted the winner when it was found. The first release had no such test.
  bool is_proved = false;
  /// The target whose limits the search kept to besides the device's, or empty.
  std::string target;
  /// The symbolic sizes and integer scalars that it was timed with. The winner is right for all.
  std::map<std::string, int64_t> sizes;
  /// The budget that the search used up, or 0, and the candidates that it tried.
  double spent_seconds = 0;
  size_t tried = 0;
};

/// What the searches of one kernel have measured on one device, so that another search can go on from there.
struct KernelRecord {
  /// `KernelUnit::key` of the kernel.
  std::string key;
  /// These are as in Record. `sizes` has only those that the user settled.
  std::string device;
  std::string driver;
  std::string build_options;
  std::string target;
  std::map<std::string, int64_t> sizes;
  bool is_complete = false;
  double spent_seconds = 0;
  /// Schedules as text, each with its time at each set of sizes.
  std::vector<std::pair<std::string, std::vector<double>>> measured;
};

/// Where a record must come from.
struct RecordOrigin {
  /// Empty for any device.
  std::string device;
  std::string driver;
  std::string build_options;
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
  void add(KernelRecord record) { kernels_.push_back(std::move(record)); }

  /// The latest record that has the key, the origin and the sizes of `like`.
  const KernelRecord* find(const KernelRecord& like) const;

  /// The latest record of the function for which `is_wanted` holds. A winner that was never proved is held to the exact
  /// test now, and passed over if it fails. Throws InputError if any device will do and there are several.
  const Record* find(const ir::Function& function, const RecordOrigin& origin,
                     const std::function<bool(const Record&)>& is_wanted = nullptr) const;

 private:
  std::vector<Record> records_;
  std::vector<KernelRecord> kernels_;
};

/// Adds a line to the file in one write, and waits for the disk. So several processes may share the file, and
/// neither a kill nor a power cut spoils another line.
void append_record(const std::filesystem::path& path, const Record& record);
void append_record(const std::filesystem::path& path, const KernelRecord& record);

/// The function that a record's TIR holds, under the name and at the place of `original`.
ir::Function tuned_function(const std::string& tir, const ir::Function& original);

}  // namespace tir2cl::tune
