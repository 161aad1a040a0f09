#include "runtime/opencl/memory.h"

#include <algorithm>

#include "runtime/tensor.h"
#include "support/error.h"
#include "support/interpolate.h"

namespace tir2cl::runtime::opencl {
namespace {

struct Channel {
  DType dtype;
  cl_channel_type type;
  std::string_view name;
};

#define TIR2CL_CHANNEL(dtype, type) \
  Channel { DType::dtype, type, #type }
constexpr std::array kChannels{TIR2CL_CHANNEL(Float32, CL_FLOAT),         TIR2CL_CHANNEL(Float16, CL_HALF_FLOAT),
                               TIR2CL_CHANNEL(Int32, CL_SIGNED_INT32),    TIR2CL_CHANNEL(Int16, CL_SIGNED_INT16),
                               TIR2CL_CHANNEL(Int8, CL_SIGNED_INT8),      TIR2CL_CHANNEL(UInt32, CL_UNSIGNED_INT32),
                               TIR2CL_CHANNEL(UInt16, CL_UNSIGNED_INT16), TIR2CL_CHANNEL(UInt8, CL_UNSIGNED_INT8)};
#undef TIR2CL_CHANNEL

constexpr std::array<size_t, 3> kOrigin{};

const Channel& channel_of(DType dtype) {
  const auto* found = std::ranges::find(kChannels, dtype, &Channel::dtype);
  if (found == kChannels.end()) throw InputError(interpolate("no image has channels of {}", to_string(dtype)));
  return *found;
}

size_t image_bytes(const AllocateRequest& layout) {
  size_t bytes = 4 * byte_size(layout.texel);
  for (const uint64_t extent : layout.extents) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > kMaxTensorBytes)
      throw InputError(interpolate("an image is larger than the limit of {} GiB", kMaxTensorBytes >> 30));
  }
  return bytes;
}

/// The image lies over `buffer`, unless that is null.
OwnedMemory create_image(cl_context context, const AllocateRequest& request, cl_mem buffer) {
  const bool is_array = request.kind == MemoryKind::Image2DArray;
  const cl_image_format format{CL_RGBA, channel_of(request.texel).type};
  cl_image_desc description{};
  description.image_type = is_array ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE2D;
  description.image_width = request.extents[0];
  description.image_height = request.extents[1];
  description.image_array_size = is_array ? request.extents[2] : 0;
  description.image_row_pitch = request.row_pitch;
  description.buffer = buffer;
  cl_int status = CL_SUCCESS;
  OwnedMemory image(cl().CreateImage(context, CL_MEM_READ_WRITE, &format, &description, nullptr, &status));
  check(status, "clCreateImage");
  return image;
}

}  // namespace

Memory::Memory(cl_context context, cl_command_queue queue, const AllocateRequest& request) : layout_(request) {
  cl_int status = CL_SUCCESS;
  if (request.kind == MemoryKind::Buffer) {
    // OpenCL has no empty buffers.
    const size_t bytes = std::max<size_t>(request.bytes, 1);
    memory_.reset(cl().CreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status));
    check(status, "clCreateBuffer");
    TIR2CL_CL(EnqueueFillBuffer, queue, get(), &request.filler, 1, 0, bytes, 0, nullptr, nullptr);
    TIR2CL_CL(Finish, queue);
    return;
  }
  layout_.bytes = image_bytes(request);
  memory_ = create_image(context, request, nullptr);
  // clEnqueueFillImage takes a colour, and need not keep its bits.
  write(queue, std::vector(layout_.bytes, std::byte{request.filler}));
}

Memory::Memory(cl_context context, std::shared_ptr<Memory> parent, const AllocateRequest& request)
    : layout_{request.kind, request.bytes, request.texel, request.extents}, parent_(std::move(parent)) {
  if (request.kind != MemoryKind::Buffer) {
    const AllocateRequest rows{.bytes = request.row_pitch * request.extents[1], .offset = request.offset};
    parent_ = std::make_shared<Memory>(context, parent_, rows);
    layout_.bytes = image_bytes(request);
    memory_ = create_image(context, request, parent_->get());
    return;
  }
  const cl_buffer_region region{static_cast<size_t>(request.offset), static_cast<size_t>(request.bytes)};
  cl_int status = CL_SUCCESS;
  memory_.reset(
      cl().CreateSubBuffer(parent_->get(), CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
  check(status, "clCreateSubBuffer");
}

Memory::Memory(cl_context context, cl_mem adopted) {
  if (TIR2CL_CL_QUERY(cl_context, GetMemObjectInfo, adopted, CL_MEM_CONTEXT) != context) {
    throw InputError("the `cl_mem` belongs to another context than the device's queue");
  }
  TIR2CL_CL(RetainMemObject, adopted);
  memory_.reset(adopted);
  const auto type = TIR2CL_CL_QUERY(cl_mem_object_type, GetMemObjectInfo, adopted, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_BUFFER) {
    layout_.bytes = TIR2CL_CL_QUERY(size_t, GetMemObjectInfo, adopted, CL_MEM_SIZE);
    return;
  }
  const auto format = TIR2CL_CL_QUERY(cl_image_format, GetImageInfo, adopted, CL_IMAGE_FORMAT);
  const auto* channel = std::ranges::find(kChannels, format.image_channel_data_type, &Channel::type);
  const bool is_array = type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  if ((type != CL_MEM_OBJECT_IMAGE2D && !is_array) || format.image_channel_order != CL_RGBA ||
      channel == kChannels.end()) {
    throw InputError("the `cl_mem` is neither a buffer nor a 2D RGBA image of floats or integers");
  }
  const auto extent = [&](cl_image_info what) { return TIR2CL_CL_QUERY(size_t, GetImageInfo, adopted, what); };
  layout_.kind = is_array ? MemoryKind::Image2DArray : MemoryKind::Image2D;
  layout_.texel = channel->dtype;
  layout_.extents = {extent(CL_IMAGE_WIDTH), extent(CL_IMAGE_HEIGHT), is_array ? extent(CL_IMAGE_ARRAY_SIZE) : 1};
  layout_.bytes = image_bytes(layout_);
}

void Memory::check_copy(size_t bytes) const {
  if (layout_.kind == MemoryKind::Buffer ? bytes <= layout_.bytes : bytes == layout_.bytes) return;
  throw InputError(
      interpolate("cannot copy {} bytes of a {} that has {}", bytes, to_string(layout_.kind), layout_.bytes));
}

std::array<size_t, 3> Memory::region() const {
  const auto [width, height, layers] = layout_.extents;
  return {static_cast<size_t>(width), static_cast<size_t>(height), static_cast<size_t>(layers)};
}

void Memory::write(cl_command_queue queue, std::span<const std::byte> bytes, cl_bool is_blocking) const {
  check_copy(bytes.size());
  if (layout_.kind != MemoryKind::Buffer) {
    TIR2CL_CL(EnqueueWriteImage, queue, get(), is_blocking, kOrigin.data(), region().data(), 0, 0, bytes.data(), 0,
              nullptr, nullptr);
  } else if (!bytes.empty()) {
    TIR2CL_CL(EnqueueWriteBuffer, queue, get(), is_blocking, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr);
  }
}

void Memory::read(cl_command_queue queue, std::span<std::byte> bytes, cl_bool is_blocking) const {
  check_copy(bytes.size());
  if (layout_.kind != MemoryKind::Buffer) {
    TIR2CL_CL(EnqueueReadImage, queue, get(), is_blocking, kOrigin.data(), region().data(), 0, 0, bytes.data(), 0,
              nullptr, nullptr);
  } else if (!bytes.empty()) {
    TIR2CL_CL(EnqueueReadBuffer, queue, get(), is_blocking, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr);
  }
}

std::string_view channel_type_name(DType dtype) { return channel_of(dtype).name; }

}  // namespace tir2cl::runtime::opencl
