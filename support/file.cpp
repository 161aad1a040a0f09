#include "support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <list>
#include <memory>
#include <set>
#include <system_error>
#include <utility>

#include "support/error.h"
#include "support/interpolate.h"

namespace tir2cl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStagedPrefix = ".tir2cl-partial-";

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
  const std::string reason = std::generic_category().message(errno);
  throw InputError(interpolate("cannot {} `{}`: {}", action, path.string(), reason));
}

/// Whether `path` is one of this process's file descriptors, which is where /dev/stdout leads.
bool is_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/proc/self/fd", ignored) && fs::is_symlink(path, ignored);
}

/// Follows links, even to a file that does not exist yet, but not beyond a descriptor.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, ignored) && !is_descriptor(path); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

/// Puts the directory entry of `path` on the disk. Some file systems cannot sync a directory, and say EINVAL.
void sync_name(const fs::path& path) {
  const File folder(std::fopen(destination(path).parent_path().c_str(), "re"));
  if (folder && fsync(fileno(folder.get())) != 0 && errno != EINVAL) fail("write", path);
}

File open_stream(const fs::path& path) {
  const fs::path followed = follow_links(path);
  if (!is_descriptor(followed)) return File(std::fopen(path.c_str(), "wbe"));
  // Opening it afresh would truncate a file that the shell has us append to.
  std::fflush(stdout);
  const int copy = fcntl(std::stoi(followed.filename()), F_DUPFD_CLOEXEC, 0);
  File file(fdopen(copy, "wb"));
  if (!file && copy >= 0) close(copy);
  return file;
}

void write_and_close(File file, const OutputFile& output, bool sync) {
  const std::string_view bytes = output.contents;
  const bool written = file && (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1) &&
                       std::fflush(file.get()) == 0 && (!sync || fsync(fileno(file.get())) == 0);
  if (!written || std::fclose(file.release()) != 0) fail("write", output.path);
}

/// New contents that wait beside their destination, and are removed unless they get there.
class StagedFile {
 public:
  explicit StagedFile(const OutputFile& output) : output_(output), destination_(destination(output.path)) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!staged_.empty()) unlink(staged_.c_str());
  }

  void write(bool sync) {
    struct stat old {};
    const bool replacing = stat(destination_.c_str(), &old) == 0;
    if (replacing && S_ISDIR(old.st_mode)) {
      errno = EISDIR;
      fail("write", output_.path);
    }
    if (replacing && access(destination_.c_str(), W_OK) != 0) fail("write", output_.path);
    File file = create();
    if (replacing) fchmod(fileno(file.get()), old.st_mode & 0777);
    // Only a replacement has anything to lose in a power cut.
    write_and_close(std::move(file), output_, sync || replacing);
  }

  void clear_away_old() const {
    if (!output_.backup.empty()) {
      if (std::rename(destination_.c_str(), output_.backup.c_str()) != 0) fail("keep a copy of", output_.path);
    } else if (output_.is_companion && unlink(destination_.c_str()) != 0 && errno != ENOENT) {
      fail("replace", output_.path);
    }
  }

  void commit() {
    if (std::rename(staged_.c_str(), destination_.c_str()) != 0) fail("replace", output_.path);
    staged_.clear();
  }

 private:
  File create() {
    static std::atomic<unsigned> counter;
    while (true) {
      const fs::path path = destination_.parent_path() / interpolate("{}{}-{}", kStagedPrefix, getpid(), counter++);
      if (File file{std::fopen(path.c_str(), "wbxe")}) {
        staged_ = path;
        return file;
      }
      if (errno != EEXIST) fail("write", output_.path);
    }
  }

  const OutputFile& output_;
  fs::path destination_;
  fs::path staged_;
};

}  // namespace

std::string read_file(const fs::path& path, size_t limit) {
  const File owned(path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"));
  std::FILE* file = path == "-" ? stdin : owned.get();
  struct stat status {};
  if (file == nullptr || fstat(fileno(file), &status) != 0) fail("read", path);
  const auto check_size = [&](size_t size) {
    if (size > limit)
      throw InputError(interpolate("`{}` is larger than the limit of {} MiB", path.string(), limit >> 20));
  };
  std::string bytes;
  if (S_ISREG(status.st_mode)) {
    check_size(status.st_size);
    bytes.reserve(status.st_size);
  }
  std::array<char, 65536> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file)) {
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(file) != 0) fail("read", path);
  return bytes;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || is_descriptor(follow_links(path));
}

fs::path destination(const fs::path& path) {
  const fs::path followed = follow_links(path);
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(followed, error), error);
  return error ? followed : resolved;
}

void refuse_overwriting(const std::vector<fs::path>& outputs, const std::vector<fs::path>& inputs) {
  std::set<fs::path> seen;
  for (const fs::path& output : outputs) {
    if (is_stream(output)) continue;
    if (!seen.insert(destination(output)).second) {
      throw UsageError(interpolate("`{}` is given for two outputs", output.string()));
    }
    for (const fs::path& input : inputs) {
      std::error_code ignored;
      if (fs::equivalent(output, input == "-" ? "/dev/stdin" : input, ignored)) {
        throw UsageError(
            interpolate("the output `{}` would overwrite the input `{}`", output.string(), input.string()));
      }
    }
  }
}

void replace_files(const std::vector<OutputFile>& outputs, const std::vector<fs::path>& inputs) {
  std::vector<fs::path> paths;
  paths.reserve(outputs.size());
  for (const OutputFile& output : outputs) paths.push_back(output.path);
  refuse_overwriting(paths, inputs);

  std::list<StagedFile> staged;
  for (const OutputFile& output : outputs) {
    if (!is_stream(output.path)) staged.emplace_back(output).write(false);
  }
  for (const OutputFile& output : outputs) {
    if (is_stream(output.path)) write_and_close(open_stream(output.path), output, false);
  }
  for (const StagedFile& file : staged) file.clear_away_old();
  for (StagedFile& file : staged) file.commit();
}

void replace_durably(const fs::path& path, std::string_view contents) {
  const OutputFile output{path, contents};
  if (is_stream(path)) return replace_files({output});
  StagedFile staged(output);
  staged.write(true);
  staged.commit();
  sync_name(path);
}

void append_durably(const fs::path& path, std::string_view bytes) {
  const File file(std::fopen(path.c_str(), "abe"));
  if (!file) fail("write", path);
  // A short write sets no error.
  errno = ENOSPC;
  if (write(fileno(file.get()), bytes.data(), bytes.size()) != std::ssize(bytes)) fail("write", path);
  if (is_stream(path)) return;
  if (fsync(fileno(file.get())) != 0) fail("write", path);
  // Another process may have created the file a moment ago, and not yet have synced its name.
  sync_name(path);
}

bool is_staged_file(const fs::path& path) { return path.filename().string().starts_with(kStagedPrefix); }

TemporaryDirectory::TemporaryDirectory(const fs::path& parent) {
  std::string name = parent / "tir2cl-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail("create", name);
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tir2cl
