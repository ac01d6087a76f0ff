"""The CI of a project like XLA, which also tests JAX and TensorFlow against its own checkout.

The names, runners and images are those of XLA's jobs. The flags are a shortened illustration.
"""

load("@bzlgen//bzl:ci.bzl", "ci_build")

_IMAGES = "us-docker.pkg.dev/ml-oss-artifacts-published/ml-public-container/"
_ML_BUILD = _IMAGES + "ml-build:latest"
_LINUX = "linux-x86-n2-16"
_LINUX_L4 = "linux-x86-g2-16-l4-1gpu"
_WINDOWS = "windows-x86-n2-16"

_REPORTING = {"verbose_failures": True, "test_output": "errors", "profile": "profile.json.gz"}
_OPTIONS = _REPORTING | {"keep_going": True, "flaky_test_attempts": 3, "jobs": 150}
_THIS_XLA = {"xla": "$GITHUB_WORKSPACE/openxla/xla"}

def _build(name, tags = [], pool = _LINUX, container = _ML_BUILD, groups = ["presubmit"], options = _OPTIONS, **kwargs):
    is_windows = pool == _WINDOWS
    return ci_build(
        name = name,
        build_tag_filters = tags,
        test_tag_filters = tags,
        options = options,
        # Windows limits the length of paths.
        startup_options = {"output_user_root": "C:/b"} if is_windows else {},
        setup_commands = [["nvidia-smi"]] if pool == _LINUX_L4 else [],
        pool = pool,
        container = None if is_windows else container,
        groups = groups,
        **kwargs
    )

def _xla(name, tags, target_patterns = ["//xla/...", "//build_tools/..."], **kwargs):
    return _build(name, ["-no_oss"] + tags, repo = "openxla/xla", target_patterns = target_patterns, **kwargs)

def _jax(name, device, python = "3.11", **kwargs):
    return _build(
        name,
        repo = "jax-ml/jax",
        target_patterns = ["//tests:%s_tests" % device, "//tests:backend_independent_tests"],
        container = "gcr.io/tensorflow-sigs/build:latest-python" + python,
        test_env = {"JAX_SKIP_SLOW_TESTS": 1},
        repo_env = {"HERMETIC_PYTHON_VERSION": python},
        override_repository = _THIS_XLA,
        **kwargs
    )

def _tensorflow(name, device, target_patterns, **kwargs):
    return _build(
        name,
        ["-no_oss", "+gpu" if device == "gpu" else "-gpu"],
        repo = "tensorflow/tensorflow",
        target_patterns = target_patterns,
        configs = ["release_%s_linux" % device, "rbe_linux_cuda" if device == "gpu" else "rbe_linux_cpu"],
        pool = _LINUX_L4 if device == "gpu" else _LINUX,
        override_repository = _THIS_XLA,
        options = _REPORTING,
        **kwargs
    )

def _for_kokoro(name, device):
    return _tensorflow(
        name,
        device,
        ["//tensorflow/compiler/..."],
        groups = ["continuous"],
        aliases = ["tensorflow/xla/tensorflow/%s/build_%s" % (device, device)],
    )

_NO_GPU = ["-gpu", "-requires-gpu-nvidia", "-requires-gpu-amd"]
_COMPILER_AND_PYTHON = ["//tensorflow/compiler/...", "//tensorflow/python/...", "-//tensorflow/python/distribute/..."]

BUILDS = [
    _xla("XLA Linux x86 CPU", _NO_GPU, configs = ["nonccl", "rbe_linux_cpu"]),
    _xla("XLA Windows x86 CPU", _NO_GPU + ["-no_windows"], configs = ["nonccl"], pool = _WINDOWS),
    _xla("XLA Linux x86 CPU Bzlmod", _NO_GPU, configs = ["nonccl", "rbe_linux_cpu", "bzlmod"]),
    _xla(
        "XLA Linux X86 GPU ONEAPI",
        ["oneapi-only", "-requires-gpu-intel"],
        configs = ["sycl", "sycl_hermetic"],
        target_patterns = ["//xla/stream_executor/sycl/..."],
    ),
    _xla("XLA Linux x86 GPU Hermetic ROCm", ["gpu", "-cuda-only"], configs = ["rocm"], subcommand = "build"),
    _xla(
        "XLA Linux x86 GPU L4",
        ["gpu", "-rocm-only", "-requires-gpu-sm90", "-requires-gpu-sm100"],
        configs = ["rbe_linux_cuda_nvcc"],
        repo_env = {"TF_CUDA_COMPUTE_CAPABILITIES": "8.9"},
        pool = _LINUX_L4,
    ),
    _xla(
        "XLA Linux ARM64 CPU",
        _NO_GPU + ["-not_run:arm"],
        configs = ["nonccl", "rbe_cross_compile_linux_arm64"],
        pool = "linux-arm64-c4a-16",
        container = _IMAGES + "ml-build-arm64:latest",
    ),
    _jax("JAX Linux x86 CPU Bzlmod", "cpu", configs = ["rbe_linux_x86_64", "bzlmod"]),
    _jax("JAX Windows x86 CPU", "cpu", configs = ["rbe_windows_amd64"], pool = _WINDOWS),
    _jax(
        "JAX Linux x86 GPU L4",
        "gpu",
        python = "3.12",
        tags = ["-multiaccelerator"],
        configs = ["rbe_linux_x86_64_cuda"],
        pool = _LINUX_L4,
    ),
    _tensorflow("TensorFlow Linux x86 CPU", "cpu", _COMPILER_AND_PYTHON),
    _tensorflow("TensorFlow Linux x86 GPU L4", "gpu", _COMPILER_AND_PYTHON),
    _for_kokoro("TensorFlow CPU", "cpu"),
    _for_kokoro("TensorFlow GPU", "gpu"),
]
