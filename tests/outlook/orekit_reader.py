"""Print as JSON what the real Orekit reads from a space-weather file, at some dates.

It runs as a program of its own, since a process cannot stop the Java machine that it has started.
"""

import json
import sys


def main(path, *dates):
    import orekit_jpype

    orekit_jpype.initVM()  # Java's packages can be imported only after this.

    from java.util import ArrayList
    from org.orekit.bodies import AnalyticalSolarPositionProvider, GeodeticPoint, OneAxisEllipsoid
    from org.orekit.data import DataContext, DataSource
    from org.orekit.models.earth.atmosphere import NRLMSISE00
    from org.orekit.models.earth.atmosphere.data import (
        CssiSpaceWeatherData,
        CssiSpaceWeatherDataLoader,
    )
    from org.orekit.time import AbsoluteDate, DateComponents, OffsetModel

    # Without its data folder Orekit knows no UTC. One without leap seconds serves here.
    context = DataContext.getDefault()
    offsets = ArrayList([OffsetModel(DateComponents(1972, 1, 1), 10)])
    context.getTimeScales().addUTCTAIOffsetsLoader(lambda: offsets)
    scale, frame = context.getTimeScales().getUTC(), context.getFrames().getGCRF()
    loader = CssiSpaceWeatherDataLoader(scale)
    loader.loadData(DataSource(path).getOpener().openStreamOnce(), path)
    weather = CssiSpaceWeatherData(DataSource(path), scale)
    earth = OneAxisEllipsoid(6378137.0, 1 / 298.257, frame)
    atmosphere = NRLMSISE00(weather, AnalyticalSolarPositionProvider(context), earth, scale)
    place = earth.transform(GeodeticPoint(0.0, 0.0, 400e3))
    found = {
        "last observed": str(loader.getLastObservedDate().toString(scale))[:10],
        "last daily": str(loader.getLastDailyPredictedDate().toString(scale))[:10],
    }
    for text in dates:
        date = AbsoluteDate(text, scale)
        found[text] = {
            "flux": weather.getInstantFlux(date),
            "mean": weather.getAverageFlux(date),
            "ap": weather.getAp(date)[0],
            "kp": weather.get24HoursKp(date),
            "density": atmosphere.getDensity(date, place, frame),
        }
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
