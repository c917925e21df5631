# make-rpm.sh fills the root, so nothing is built here.

# The programs are static and stripped, and may be of another architecture.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w1.xzdio

Name: tracerd
Version: %{tracerd_version}
Release: 1
Summary: %(head -n 1 %{_sourcedir}/description.txt)
License: See /usr/share/doc/tracerd/NOTICE
AutoReqProv: no
Requires(post): /usr/sbin/groupadd /usr/sbin/useradd

%description
%(tail -n +2 %{_sourcedir}/description.txt)

# The scripts are the Debian package's, and get the argument that dpkg would give.
%post
set -- configure
%include %{_sourcedir}/postinst.sh

%preun
if [ "$1" = 0 ]; then set -- remove; fi
%include %{_sourcedir}/prerm.sh

%files
%defattr(-, root, root)
%config(noreplace) /etc/default/*
/usr/bin/*
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/*
/usr/share/doc/tracerd
/usr/share/man/man1/*
/usr/share/tracerd
