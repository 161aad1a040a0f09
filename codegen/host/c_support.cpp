#include "codegen/host/c_support.h"

#include <array>

namespace tir2cl::codegen {
namespace {

struct Definition {
  std::string_view name;
  std::string_view text;
};

// Each may use only those before it.
constexpr std::array kDefinitions{
    Definition{"t2c_device", R"c(
/* After a failure `status` is set, and every later step does nothing. */
typedef struct {
  cl_command_queue queue;
  cl_context context;
  cl_device_id id;
  cl_event last_launch;
  cl_int status;
  char message[4096];
} t2c_device;

static int t2c_check(t2c_device *d, cl_int status, const char *what, const char *subject) {
  if (d->status == CL_SUCCESS && status != CL_SUCCESS) {
    d->status = status;
    snprintf(d->message, sizeof d->message, "%s failed for %s with OpenCL status %d", what, subject, (int)status);
  }
  return d->status == CL_SUCCESS;
}

static int t2c_is_usable(cl_device_id id) {
  char version[1024] = "";
  cl_bool available = CL_FALSE;
  clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
  clGetDeviceInfo(id, CL_DEVICE_AVAILABLE, sizeof available, &available, NULL);
  return available && strcmp(version, "OpenCL 1.2") >= 0;
}

/* The first GPU, or else the first device. */
static cl_device_id t2c_default_id(void) {
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_platform_id platforms[16];
  cl_uint count = 0;
  if (clGetPlatformIDs(16, platforms, &count) != CL_SUCCESS) return NULL;
  for (int type = 0; type < 2; ++type) {
    for (cl_uint platform = 0; platform < count && platform < 16; ++platform) {
      cl_device_id id;
      if (clGetDeviceIDs(platforms[platform], types[type], 1, &id, NULL) == CL_SUCCESS && t2c_is_usable(id)) return id;
    }
  }
  return NULL;
}

static void t2c_open(t2c_device *d, cl_command_queue queue) {
  cl_int status = CL_SUCCESS;
  cl_command_queue_properties properties = 0;
  if (queue == NULL) {
    d->id = t2c_default_id();
    if (!t2c_check(d, d->id ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "clGetDeviceIDs", "every platform")) return;
    cl_platform_id platform = NULL;
    clGetDeviceInfo(d->id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    const cl_context_properties on_platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    d->context = clCreateContext(on_platform, 1, &d->id, NULL, NULL, &status);
    if (!t2c_check(d, status, "clCreateContext", "the device")) return;
    d->queue = clCreateCommandQueue(d->context, d->id, 0, &status);
    t2c_check(d, status, "clCreateCommandQueue", "the device");
    return;
  }
  if (!t2c_check(d, clRetainCommandQueue(queue), "clRetainCommandQueue", "the queue")) return;
  d->queue = queue;
  clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof d->id, &d->id, NULL);
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof d->context, &d->context, NULL);
  clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
  clRetainContext(d->context);
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) t2c_check(d, CL_INVALID_COMMAND_QUEUE, "ordering", "the queue");
}

static void t2c_note_launch(t2c_device *d, cl_event event) {
  if (d->last_launch) clReleaseEvent(d->last_launch);
  d->last_launch = event;
}

/* clFinish may succeed although a kernel was aborted. Only an event has to say so. */
static void t2c_finish(t2c_device *d, const char *function) {
  t2c_check(d, clFinish(d->queue), "clFinish", function);
  if (d->last_launch) t2c_check(d, clWaitForEvents(1, &d->last_launch), "a kernel", function);
  t2c_note_launch(d, NULL);
}

static void t2c_close(t2c_device *d) {
  t2c_note_launch(d, NULL);
  if (d->queue) clReleaseCommandQueue(d->queue);
  if (d->context) clReleaseContext(d->context);
}
)c"},
    Definition{"t2c_require", R"c(
static int t2c_require(t2c_device *d, int64_t condition, const char *message) {
  if (d->status == CL_SUCCESS && !condition) {
    d->status = CL_INVALID_VALUE;
    snprintf(d->message, sizeof d->message, "%s", message);
  }
  return d->status == CL_SUCCESS;
}
)c"},
    Definition{"t2c_build", R"c(
static cl_kernel t2c_build(t2c_device *d, const char *name, const char **lines, cl_uint count, const char *options) {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = NULL;
  if (d->status != CL_SUCCESS) return NULL;
  cl_program program = clCreateProgramWithSource(d->context, count, lines, NULL, &status);
  if (!t2c_check(d, status, "clCreateProgramWithSource", name)) return NULL;
  if (t2c_check(d, clBuildProgram(program, 1, &d->id, options, NULL, NULL), "clBuildProgram", name)) {
    kernel = clCreateKernel(program, name, &status);
    t2c_check(d, status, "clCreateKernel", name);
  } else {
    size_t size = 0;
    clGetProgramBuildInfo(program, d->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && clGetProgramBuildInfo(program, d->id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS) {
      const size_t used = strlen(d->message);
      snprintf(d->message + used, sizeof d->message - used, "\n%s", log);
    }
    free(log);
  }
  clReleaseProgram(program);
  return kernel;
}
)c"},
    Definition{"t2c_layout", R"c(
/* A row-major tensor, and the buffer or RGBA image that holds it. */
typedef struct {
  const char *name;
  cl_mem_object_type kind;
  int64_t elements;
  size_t element_bytes;
  size_t padding;
  cl_channel_type channel;
  size_t channel_bytes;
  size_t stride; /* 4 where each element is channel 0 of a texel, and otherwise 1 */
  int64_t extents[3];
} t2c_layout;
)c"},
    Definition{"t2c_memory", R"c(
typedef struct {
  cl_mem mem;
  size_t bytes;
  size_t region[3];
  unsigned char *staging; /* an image's texels, for a tensor that does not fill them */
} t2c_memory;

static void t2c_free(t2c_memory *m) {
  if (m->mem) clReleaseMemObject(m->mem);
  free(m->staging);
  memset(m, 0, sizeof *m);
}
)c"},
    Definition{"t2c_reserve", R"c(
static const size_t t2c_origin[3] = {0, 0, 0};

/* Allocates zeros, unless the memory has room already. */
static void t2c_reserve(t2c_device *d, t2c_memory *m, const t2c_layout *l) {
  const int is_buffer = l->kind == CL_MEM_OBJECT_BUFFER;
  const size_t tensor_bytes = (size_t)l->elements * l->element_bytes;
  const unsigned char zero = 0;
  cl_int status = CL_SUCCESS;
  size_t region[3];
  /* A `double` does not wrap, and so shows whether the `size_t` has. */
  double exact_bytes = is_buffer ? (double)l->elements * (double)l->element_bytes : 4.0 * (double)l->channel_bytes;
  for (int axis = 0; axis < 3; ++axis) {
    const uint64_t extent = l->extents[axis] != 0 ? (uint64_t)l->extents[axis] : 1;
    region[axis] = (size_t)extent;
    exact_bytes *= (double)extent;
  }
  const size_t bytes = is_buffer ? tensor_bytes + l->padding : region[0] * region[1] * region[2] * 4 * l->channel_bytes;
  const int fits = exact_bytes < (double)(SIZE_MAX / 2) && (uint64_t)l->elements <= bytes / l->element_bytes / l->stride;
  if (!t2c_check(d, fits ? CL_SUCCESS : CL_INVALID_BUFFER_SIZE, "sizing", l->name)) return;
  const int has_room = is_buffer ? m->bytes >= bytes : m->bytes == bytes && memcmp(m->region, region, sizeof region) == 0;
  if (m->mem && has_room) return;
  t2c_free(m);
  m->bytes = bytes;
  memcpy(m->region, region, sizeof region);
  if (is_buffer) {
    m->mem = clCreateBuffer(d->context, CL_MEM_READ_WRITE, bytes ? bytes : 1, NULL, &status);
    if (!t2c_check(d, status, "clCreateBuffer", l->name)) return;
    status = clEnqueueFillBuffer(d->queue, m->mem, &zero, 1, 0, bytes ? bytes : 1, 0, NULL, NULL);
    t2c_check(d, status, "clEnqueueFillBuffer", l->name);
    return;
  }
  const cl_image_format format = {CL_RGBA, l->channel};
  cl_image_desc image;
  memset(&image, 0, sizeof image);
  image.image_type = l->kind;
  image.image_width = region[0];
  image.image_height = region[1];
  image.image_array_size = l->kind == CL_MEM_OBJECT_IMAGE2D_ARRAY ? region[2] : 0;
  m->staging = calloc(bytes, 1);
  if (!t2c_check(d, m->staging ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "calloc", l->name)) return;
  m->mem = clCreateImage(d->context, CL_MEM_READ_WRITE, &format, &image, NULL, &status);
  if (!t2c_check(d, status, "clCreateImage", l->name)) return;
  status = clEnqueueWriteImage(d->queue, m->mem, CL_TRUE, t2c_origin, region, 0, 0, m->staging, 0, NULL, NULL);
  t2c_check(d, status, "clEnqueueWriteImage", l->name);
}
)c"},
    Definition{"t2c_upload", R"c(
/* A copy to or from the device may use `data` until the queue has finished. */
static void t2c_upload(t2c_device *d, t2c_memory *m, const t2c_layout *l, const void *data) {
  const size_t width = l->element_bytes, bytes = (size_t)l->elements * width;
  t2c_reserve(d, m, l);
  if (d->status != CL_SUCCESS || bytes == 0) return;
  if (l->kind == CL_MEM_OBJECT_BUFFER) {
    const cl_int status = clEnqueueWriteBuffer(d->queue, m->mem, CL_FALSE, 0, bytes, data, 0, NULL, NULL);
    t2c_check(d, status, "clEnqueueWriteBuffer", l->name);
    return;
  }
  if (bytes != m->bytes) {
    memset(m->staging, 0, m->bytes);
    for (size_t at = 0; at < bytes; at += width) memcpy(m->staging + at * l->stride, (const char *)data + at, width);
    data = m->staging;
  }
  const cl_int status = clEnqueueWriteImage(d->queue, m->mem, CL_FALSE, t2c_origin, m->region, 0, 0, data, 0, NULL, NULL);
  t2c_check(d, status, "clEnqueueWriteImage", l->name);
}
)c"},
    Definition{"t2c_download", R"c(
static void t2c_download(t2c_device *d, t2c_memory *m, const t2c_layout *l, void *data) {
  const size_t width = l->element_bytes, bytes = (size_t)l->elements * width;
  if (d->status != CL_SUCCESS || bytes == 0) return;
  if (l->kind == CL_MEM_OBJECT_BUFFER) {
    const cl_int status = clEnqueueReadBuffer(d->queue, m->mem, CL_FALSE, 0, bytes, data, 0, NULL, NULL);
    t2c_check(d, status, "clEnqueueReadBuffer", l->name);
    return;
  }
  void *texels = bytes == m->bytes ? data : m->staging;
  const cl_int status = clEnqueueReadImage(d->queue, m->mem, texels != data, t2c_origin, m->region, 0, 0, texels, 0, NULL, NULL);
  if (!t2c_check(d, status, "clEnqueueReadImage", l->name) || texels == data) return;
  for (size_t at = 0; at < bytes; at += width) memcpy((char *)data + at, m->staging + at * l->stride, width);
}
)c"},
    Definition{"t2c_launch", R"c(
typedef struct {
  size_t size;
  const void *value;
} t2c_arg;

static void t2c_launch(t2c_device *d, cl_kernel kernel, const char *name, cl_uint axes, const int64_t *global,
                       const int64_t *local, cl_uint count, const t2c_arg *args) {
  size_t global_size[3], local_size[3], group = 1, limit = 0;
  for (cl_uint axis = 0; axis < axes; ++axis) {
    if (global[axis] <= 0) return;
  }
  for (cl_uint axis = 0; axis < axes; ++axis) {
    global_size[axis] = (size_t)global[axis];
    t2c_require(d, (int64_t)global_size[axis] == global[axis], "a launch has too many work-items");
    t2c_require(d, !local || (local[axis] > 0 && global[axis] % local[axis] == 0), "a launch is no whole number of groups");
    group *= local_size[axis] = local ? (size_t)local[axis] : 1;
  }
  for (cl_uint index = 0; index < count && d->status == CL_SUCCESS; ++index) {
    t2c_check(d, clSetKernelArg(kernel, index, args[index].size, args[index].value), "clSetKernelArg", name);
  }
  if (d->status != CL_SUCCESS) return;
  cl_event event = NULL;
  const cl_int status =
      clEnqueueNDRangeKernel(d->queue, kernel, axes, NULL, global_size, local ? local_size : NULL, 0, NULL, &event);
  if (t2c_check(d, status, "clEnqueueNDRangeKernel", name)) {
    t2c_note_launch(d, event);
    return;
  }
  clGetKernelWorkGroupInfo(kernel, d->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
  if (group > limit) {
    snprintf(d->message, sizeof d->message, "%s asks for work-groups of %zu, but the limit is %zu", name, group, limit);
  }
}
)c"},
    Definition{"t2c_fits", R"c(
static int t2c_fits(t2c_device *d, int fits) { return t2c_require(d, fits, "arithmetic on sizes has no 64-bit value"); }
)c"},
    Definition{"t2c_add", R"c(
static int64_t t2c_add(t2c_device *d, int64_t a, int64_t b) {
  return t2c_fits(d, b > 0 ? a <= INT64_MAX - b : a >= INT64_MIN - b) ? a + b : 0;
}
)c"},
    Definition{"t2c_sub", R"c(
static int64_t t2c_sub(t2c_device *d, int64_t a, int64_t b) {
  return t2c_fits(d, b > 0 ? a >= INT64_MIN + b : a <= INT64_MAX + b) ? a - b : 0;
}
)c"},
    Definition{"t2c_mul", R"c(
static int64_t t2c_mul(t2c_device *d, int64_t a, int64_t b) {
  const int64_t wrapped = (int64_t)((uint64_t)a * (uint64_t)b);
  return t2c_fits(d, b == -1 ? a != INT64_MIN : b == 0 || wrapped / b == a) ? wrapped : 0;
}
)c"},
    Definition{"t2c_times", R"c(
/* A number of elements, times one more extent. */
static int64_t t2c_times(t2c_device *d, int64_t count, int64_t extent) {
  return t2c_require(d, extent >= 0, "a tensor has a negative extent") ? t2c_mul(d, count, extent) : 0;
}
)c"},
    Definition{"t2c_div", R"c(
static int64_t t2c_div(t2c_device *d, int64_t a, int64_t b) {
  return t2c_require(d, b != 0, "a size is divided by zero") && t2c_fits(d, a != INT64_MIN || b != -1) ? a / b : 0;
}
)c"},
    Definition{"t2c_mod", R"c(
static int64_t t2c_mod(t2c_device *d, int64_t a, int64_t b) { return a - t2c_div(d, a, b) * b; }
)c"},
    Definition{"t2c_floordiv", R"c(
static int64_t t2c_floordiv(t2c_device *d, int64_t a, int64_t b) {
  return t2c_div(d, a, b) - (t2c_mod(d, a, b) != 0 && (a < 0) != (b < 0));
}
)c"},
    Definition{"t2c_floormod", R"c(
static int64_t t2c_floormod(t2c_device *d, int64_t a, int64_t b) {
  const int64_t rest = t2c_mod(d, a, b);
  return rest != 0 && (rest < 0) != (b < 0) && d->status == CL_SUCCESS ? rest + b : rest;
}
)c"},
    Definition{"t2c_min", "\nstatic int64_t t2c_min(int64_t a, int64_t b) { return a < b ? a : b; }\n"},
    Definition{"t2c_max", "\nstatic int64_t t2c_max(int64_t a, int64_t b) { return a > b ? a : b; }\n"},
    Definition{"t2c_shl", R"c(
static int64_t t2c_shl(t2c_device *d, int64_t a, int64_t b) {
  return t2c_fits(d, b >= 0 && b <= 62) ? t2c_mul(d, a, INT64_C(1) << b) : 0;
}
)c"},
    Definition{"t2c_shr", R"c(
static int64_t t2c_shr(t2c_device *d, int64_t a, int64_t b) { return t2c_fits(d, b >= 0 && b <= 63) ? a >> b : 0; }
)c"},
    Definition{"t2c_ceil_log2", R"c(
static int64_t t2c_ceil_log2(int64_t a) {
  int64_t bits = 0;
  while (bits < 63 && (INT64_C(1) << bits) < a) ++bits;
  return bits;
}
)c"},
    Definition{"t2c_widen", R"c(
static float t2c_widen(cl_half half) {
  const int exponent = half >> 10 & 31, fraction = half & 1023;
  float value = exponent ? (float)(1024 + fraction) * (float)(1L << exponent) / 0x1p25f : (float)fraction / 0x1p24f;
  if (exponent == 31) value = fraction ? NAN : INFINITY;
  return half >> 15 ? -value : value;
}
)c"},
    Definition{"t2c_real", R"c(
static double t2c_real(t2c_device *d, const char *text) {
  char *end = NULL;
  const double value = strtod(text, &end);
  t2c_require(d, end != text && *end == 0, "an argument is not a number");
  return value;
}
)c"},
    Definition{"t2c_integer", R"c(
/* The bits of an integer from `low` to `high`. */
static uint64_t t2c_integer(t2c_device *d, const char *text, int64_t low, uint64_t high) {
  char *end = NULL;
  const int base = strchr(text, 'x') ? 16 : 10, is_negative = strchr(text, '-') != NULL;
  errno = 0;
  const uint64_t bits = is_negative ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
  const int fits = errno == 0 && (is_negative ? (int64_t)bits >= low : bits <= high);
  t2c_require(d, end != text && *end == 0 && fits, "an argument is not an integer that its type can hold");
  return bits;
}
)c"},
    Definition{"t2c_load", R"c(
static void *t2c_load(t2c_device *d, const char *path, size_t bytes) {
  if (d->status != CL_SUCCESS) return NULL;
  FILE *file = fopen(path, "rb");
  void *data = malloc(bytes + 1);
  if (file == NULL || data == NULL || fread(data, 1, bytes + 1, file) != bytes) {
    fprintf(stderr, "error: %s must be a file of %zu bytes\n", path, bytes);
    exit(1);
  }
  fclose(file);
  return data;
}
)c"},
    Definition{"t2c_save", R"c(
static void t2c_save(const char *input_path, const void *data, size_t bytes) {
  /* An earlier result stays until this one is whole. */
  char path[4096], partial[sizeof path + 16];
  const int fits = snprintf(path, sizeof path, "%s.out", input_path) < (int)sizeof path;
  snprintf(partial, sizeof partial, "%s.tir2cl-partial", path);
  FILE *file = fits ? fopen(partial, "wb") : NULL;
  if (file == NULL || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0 || rename(partial, path) != 0) {
    if (file != NULL) remove(partial);
    fprintf(stderr, "error: cannot write %s.out\n", input_path);
    exit(1);
  }
}
)c"},
};

}  // namespace

std::string c_support_for(std::string_view code) {
  std::string support;
  for (auto definition = kDefinitions.rbegin(); definition != kDefinitions.rend(); ++definition) {
    if (code.find(definition->name) != std::string_view::npos || support.find(definition->name) != std::string::npos) {
      support.insert(0, definition->text);
    }
  }
  return support;
}

}  // namespace tir2cl::codegen
