# rpmbuild --rebuild ib-preflight-*.src.rpm takes
#   --without slurm                    to leave the plugin out
#   --define 'slurm_root /opt/slurm'   for a Slurm under another prefix
#   --define 'slurm_package NAME'      for one whose rpm has another name, or "none"
%bcond_without slurm
%{!?slurm_root: %global slurm_root /usr}
%{!?slurm_package: %global slurm_package slurm}

%if %{with slurm}
%global slurm_number %(sed -n 's/^#define  *SLURM_VERSION_NUMBER  *//p' %{slurm_root}/include/slurm/slurm*.h 2>/dev/null)
%global slurm_release %(n=$((%{slurm_number} + 0)); printf '%%d.%%02d' $((n >> 16)) $((n >> 8 & 255)))
%global slurm_next %(n=$((%{slurm_number} + 256)); printf '%%d.%%02d' $((n >> 16)) $((n >> 8 & 255)))
%endif

Name:           ib-preflight
Version:        1.2.0
Release:        1%{?slurm_release:.slurm%{slurm_release}}%{?dist}
Summary:        Check that jobs can use InfiniBand and RoCE adapters
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.20 make gcc-c++ libstdc++-static
BuildRequires:  cli11-devel json-devel libcap-devel pmix-devel rdma-core-devel scdoc
%if %{with slurm} && "%{slurm_package}" != "none"
BuildRequires:  %{slurm_package}-devel
%endif

%description
ib-preflight raises the locked-memory limit and proves, as a job's user, that
completion queues can be made. Where they cannot, it names the cause and the fix.

This package has the command, a prolog for Slurm, a prologue for Torque and a
check for LBNL Node Health Check. Installing it enables nothing.

%if %{with slurm}
%package slurm
Summary:        The ib-preflight plugin for Slurm %{slurm_release}
Requires:       %{name} = %{version}-%{release}
%if "%{slurm_package}" != "none"
Requires:       %{slurm_package} >= %{slurm_release}
Conflicts:      %{slurm_package} >= %{slurm_next}
%endif

%description slurm
With this SPANK plugin every Slurm job starts with a corrected locked-memory
limit, or fails at launch with a message that names the node, the cause and the
fix. Installing it enables nothing.
%endif

%prep
%setup -q

%build
%set_build_flags
cmake -S . -B build -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBEXECDIR=libexec -DIBP_PLUGIN_DIR=%{_lib}/slurm \
    %{?with_slurm:-DSlurm_ROOT=%{slurm_root}} %{!?with_slurm:-DCMAKE_DISABLE_FIND_PACKAGE_Slurm=ON}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
mkdir -p %{buildroot}/var/lib/ib-preflight
for suffix in json lock new; do touch %{buildroot}/var/lib/ib-preflight/history.$suffix; done
touch %{buildroot}/var/lib/ib-preflight/retest.json

%files
%license LICENSE
%{_bindir}/ib-preflight
%{_prefix}/libexec/ib-preflight
%dir %{_datadir}/ib-preflight
%{_datadir}/ib-preflight/alerts.yml
%{_datadir}/ib-preflight/ib-preflight.conf
%{_datadir}/ib-preflight/ib_preflight.nhc
%{_datadir}/bash-completion/completions/ib-preflight
%doc %{_datadir}/doc/ib-preflight
%{_mandir}/man1/ib-preflight.1*
%{_mandir}/man5/ib-preflight.conf.5*
# `health` and `retest` make these. They are listed so that they go with the package.
%ghost %dir /var/lib/ib-preflight
%ghost /var/lib/ib-preflight/history.json
%ghost %attr(600,root,root) /var/lib/ib-preflight/history.lock
%ghost /var/lib/ib-preflight/history.new
%ghost /var/lib/ib-preflight/retest.json

%if %{with slurm}
%files slurm
%{_prefix}/%{_lib}/slurm/ib_preflight.so
%{_datadir}/ib-preflight/plugstack.conf
%{_mandir}/man8/ib_preflight.8*
%endif
