# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tools of i.geoboost share. It needs only the standard library and grass.script."""
