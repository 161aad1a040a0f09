#include "runtime/npy.h"
#include "runtime/tvm_module.h"
#include "support/file.h"
#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

TEST(Scalar, ParsesOnlyWhatFits) {
  EXPECT_EQ(to_string(Scalar::parse(DType::Int8, "-128").value_or(Scalar())), "-128");
  EXPECT_EQ(to_string(Scalar::parse(DType::UInt64, "18446744073709551615").value_or(Scalar())), "18446744073709551615");
  EXPECT_EQ(Scalar::parse(DType::Float16, "0.5"), (Scalar{DType::Float16, 0x3800}));
  EXPECT_FALSE(Scalar::parse(DType::Int8, "128"));
  EXPECT_FALSE(Scalar::parse(DType::UInt32, "-1"));
  EXPECT_FALSE(Scalar::parse(DType::Int32, "1.5"));
  EXPECT_FALSE(Scalar::parse(DType::Float16, "1e6"));
  EXPECT_FALSE(Scalar::parse(DType::Bool, "2"));
}

TEST(Kernels, SplitUndoesJoin) {
  const std::vector<KernelSource> kernels{{"a", "int a;\n"}, {"b", "int b;\n"}};
  EXPECT_EQ(split_kernels(join_kernels(kernels)), kernels);
  EXPECT_EQ(split_kernels("\xEF\xBB\xBF// Function: a \r\nint a;\r\n").at(0).name, "a");
  EXPECT_EQ(split_kernels("dropped\n// Function: a\nx; // Function: b\n").size(), 1);
  EXPECT_THAT([] { split_kernels("// Function: a\nx\n// Function: a\ny\n"); }, fails_with("two different kernels"));
}

TEST(Kernels, NoTextForgesADelimiter) {
  EXPECT_THAT([] { join_kernels({{"a", "x; // Function: b\n"}}); }, fails_with("holds the text"));
  EXPECT_THAT([] { join_kernels({{"a\n// Function: b", ""}}); }, fails_with("does not name a kernel"));
}

std::string npy(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, ReadsAHeaderInAnyOrderAndStyle) {
  const Tensor tensor = parse_npy(npy(R"({"shape":(2L,2L),"fortran_order":True,"descr":">i2"})", "\0\1\0\2\0\3\0\4"s));
  EXPECT_EQ(tensor, make_tensor(DType::Int16, {2, 2}, {1, 3, 2, 4}));
  for (const std::string descr : {"|b1", "?", "bool"}) {
    EXPECT_EQ(parse_npy(npy("{'descr': '" + descr + "', 'fortran_order': False, 'shape': (1,\t2\n)}", "\0\7"s)),
              make_tensor(DType::Bool, {1, 2}, {0, 1}));
  }
}

TEST(Npy, RefusesDamage) {
  const auto refuses = [](const std::string& descr, const std::string& shape, const std::string& why) {
    const std::string bytes = npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}");
    EXPECT_THAT([&] { parse_npy(bytes); }, fails_with(why));
  };
  refuses("'<f4'", "(1000000000,)", "ends too soon");
  refuses("'<f4'", "(4294967296, 4294967296)", "larger than the limit");
  refuses("'<f4'", "(-1,)", "negative");
  refuses("'|O'", "()", "dtype `|O`");
  refuses("[('a', '<f4')]", "()", "records");
  refuses("'<f4'", "(1", "malformed");
}

std::string u64(char value) { return value + std::string(7, '\0'); }

TEST(TvmModule, HasTheByteLayoutOfEachEra) {
  const TvmModule module{{{"k", {"handle", "float32"}, {"blockIdx.x"}}}, "src"};
  const std::string start = u64(2) + "cl" + u64(1) + u64(1) + "k" + u64(1) + "k" + u64(2) + "\3\x40\1\0\2\x20\1\0"s +
                            u64(1) + u64(10) + "blockIdx.x";
  const std::string before = start + u64(3) + "src";
  const std::string since = start + u64(2) + std::string(8, '\0') + u64(3) + "src";
  EXPECT_EQ(to_tvm_bytes(module, TvmLayout::Before021), before);
  EXPECT_EQ(to_tvm_bytes(module, TvmLayout::Since021), since);
}

TEST(TvmModule, PrecompiledProgramsAreNamesAndBinaries) {
  const std::string bytes = u64(1) + u64(1) + "k" + u64(2) + "\0\1"s;
  const Precompiled programs{{"k", {"\0\1"s, build_hash("source", "-w")}}};
  const std::string ours = to_precompiled_bytes(programs);
  EXPECT_THAT(ours, testing::StartsWith(bytes));
  EXPECT_EQ(parse_precompiled_bytes(ours), programs);
  EXPECT_EQ(parse_precompiled_bytes(bytes).at("k"), PrecompiledKernel{"\0\1"s});
  EXPECT_THAT([&] { parse_precompiled_bytes(std::string(ours).replace(bytes.size() - 1, 1, "x")); },
              fails_with("damaged"));
  EXPECT_THAT([] { parse_precompiled_bytes(std::string(8, '\xFF')); }, fails_with("ends too soon"));
}

class Files : public testing::Test {
 protected:
  TemporaryDirectory directory;
  const fs::path a = directory.path() / "a";
  const fs::path b = directory.path() / "b";
};

TEST_F(Files, AFailedWriteChangesNothing) {
  replace_files({{a, "old"}});
  EXPECT_THAT([&] { replace_files({{a, "new"}, {b / "missing", "new"}}); }, fails_with("cannot write"));
  EXPECT_THAT([&] { replace_files({{a, "new"}, {"/dev/full", "new"}}); }, fails_with("No space left"));
  EXPECT_EQ(read_file(a), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 1);
}

TEST_F(Files, AnInputIsSafeUnderAnyName) {
  replace_files({{a, "input"}});
  fs::create_symlink("a", b);
  EXPECT_THAT([&] { replace_files({{b, "output"}}, {a}); }, fails_with<UsageError>("would overwrite"));
  EXPECT_THAT([&] { replace_files({{a, "1"}, {b, "2"}}); }, fails_with<UsageError>("two outputs"));
  EXPECT_EQ(read_file(a), "input");
}

TEST_F(Files, AReplacementKeepsLinksAndPermissions) {
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  replace_files({{a, "old"}});
  fs::permissions(a, kPrivate);
  fs::create_symlink("a", b);
  replace_files({{b, "new"}});
  EXPECT_EQ(read_file(a), "new");
  EXPECT_EQ(fs::status(a).permissions(), kPrivate);
}

TEST_F(Files, ReadingHasALimit) {
  EXPECT_THAT([] { read_file("/dev/zero", 1 << 20); }, fails_with("limit of 1 MiB"));
  EXPECT_THAT([&] { read_file(directory.path()); }, fails_with("Is a directory"));
}

TEST_F(Files, AreAppendedToAndReplacedDurably) {
  append_durably(a, "one");
  append_durably(a, "two");
  EXPECT_EQ(read_file(a), "onetwo");
  replace_durably(a, "three");
  replace_durably(b, "four");
  EXPECT_EQ(read_file(a) + read_file(b), "threefour");
  EXPECT_THAT([] { append_durably("/dev/full", "x"); }, fails_with("No space left"));
}

}  // namespace
}  // namespace tir2cl::runtime
