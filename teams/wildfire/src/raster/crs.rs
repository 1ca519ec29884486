//! A GeoTIFF's coordinate system, from its keys.

use std::collections::BTreeMap;

use proj4rs::Proj;
use proj4rs::adaptors::transform_xy;

const MODEL: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC: u16 = 2048;
const PROJECTED: u16 = 3072;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const USER_DEFINED: f64 = 32767.0;
const DOUBLES_TAG: u16 = 34736;

/// The keys whose values are numbers.
pub struct Keys(BTreeMap<u16, f64>);

#[derive(Clone)]
pub struct Crs {
    /// Equal for equal systems.
    pub name: String,
    /// `None` for degrees.
    pub metres_a_unit: Option<f64>,
    /// With WGS84, if the projection is known.
    projections: Option<(Proj, Proj)>,
}

impl Keys {
    pub fn new(directory: &[u16], doubles: &[f64]) -> Self {
        let entry = |[key, place, _, value]: &[u16; 4]| match *place {
            0 => Some((*key, f64::from(*value))),
            DOUBLES_TAG => Some((*key, *doubles.get(usize::from(*value))?)),
            _ => None,
        };
        Self(directory.as_chunks().0.iter().skip(1).filter_map(entry).collect())
    }

    /// Whether the coordinates are of a pixel's middle, as in Landsat's files, and not of its corner.
    pub fn marks_middles(&self) -> bool {
        self.code(RASTER_TYPE) == Some(2)
    }

    fn code(&self, key: u16) -> Option<u16> {
        self.0.get(&key).filter(|code| **code != USER_DEFINED && **code > 0.0).map(|code| *code as u16)
    }

    pub fn crs(&self) -> Option<Crs> {
        let is_projected = self.code(MODEL).map_or(self.0.contains_key(&PROJECTED), |model| model != 2);
        if !is_projected {
            let code = self.code(GEOGRAPHIC).or(self.code(MODEL).map(|_| 4326))?;
            return Some(Crs { name: format!("EPSG:{code}"), metres_a_unit: None, projections: None });
        }
        let stated = self.code(LINEAR_UNIT).and_then(|unit| match unit {
            9001 => Some(1.0),
            9002 => Some(0.3048),
            9003 => Some(1200.0 / 3937.0),
            _ => None,
        });
        let (name, projection) = match (self.code(PROJECTED), self.definition(stated.unwrap_or(1.0))) {
            (Some(code), _) => (format!("EPSG:{code}"), Proj::from_epsg_code(code).ok()),
            (None, Some(definition)) => (definition.clone(), Proj::from_proj_string(&definition).ok()),
            (None, None) => {
                (format!("a projection of its own, {:?}", self.0.range(PROJECTED..).collect::<Vec<_>>()), None)
            }
        };
        let metres_a_unit = Some(stated.or(projection.as_ref().map(Proj::to_meter))?);
        Some(Crs {
            name,
            metres_a_unit,
            projections: projection.zip(Proj::from_proj_string("+proj=longlat +datum=WGS84").ok()),
        })
    }

    /// For a projection with no code, such as the Albers of MTBS. NAD83 and WGS84 differ by far less than a pixel.
    fn definition(&self, metres: f64) -> Option<String> {
        let methods = [(1, "tmerc"), (8, "lcc"), (10, "laea"), (11, "aea")];
        let (_, method) = methods.into_iter().find(|(code, _)| Some(*code) == self.code(METHOD))?;
        let parameters: [(&str, &[u16], f64); 7] = [
            ("lat_1", &[3078], 1.0),
            ("lat_2", &[3079], 1.0),
            ("lon_0", &[3080, 3084, 3088], 1.0),
            ("lat_0", &[3081, 3085, 3089], 1.0),
            ("x_0", &[3082, 3086], metres),
            ("y_0", &[3083, 3087], metres),
            ("k", &[3092], 1.0),
        ];
        let written = |(name, keys, scale): (&str, &[u16], f64)| {
            Some(format!(" +{name}={}", keys.iter().find_map(|key| self.0.get(key))? * scale))
        };
        let parameters: String = parameters.into_iter().filter_map(written).collect();
        Some(format!("+proj={method}{parameters} +datum=WGS84 +to_meter={metres}"))
    }
}

impl Crs {
    pub fn project(&self, longitude: f64, latitude: f64) -> Option<(f64, f64)> {
        if self.metres_a_unit.is_none() {
            return Some((longitude, latitude));
        }
        let (own, wgs84) = self.projections.as_ref()?;
        transform_xy(wgs84, own, longitude.to_radians(), latitude.to_radians()).ok()
    }

    /// Longitude and latitude.
    pub fn unproject(&self, x: f64, y: f64) -> Option<(f64, f64)> {
        if self.metres_a_unit.is_none() {
            return Some((x, y));
        }
        let (own, wgs84) = self.projections.as_ref()?;
        transform_xy(own, wgs84, x, y).ok().map(|(longitude, latitude)| (longitude.to_degrees(), latitude.to_degrees()))
    }
}
